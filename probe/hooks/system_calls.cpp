// `syscall` and `prctl`, through which a process installs a seccomp filter. An execve through `syscall` is passed to
// the execve hook.
//
// A process that puts a seccomp filter on itself may be killed for any system call that it did not plan to make. So the
// probe stops just before that, in this process and in all that it starts.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdarg>

#include "probe/hooks/hooks.hpp"

namespace oomcast::probe {
namespace {

/// Allocators call `syscall` as they start, when dlsym would call them recursively. So the first calls use this.
long raw_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  long result = 0;  // NOLINT(misc-const-correctness): the assembly writes it.
#ifdef __x86_64__
  asm volatile("mov %5, %%r10; mov %6, %%r8; mov %7, %%r9; syscall"
               : "=a"(result)
               : "0"(number), "D"(first), "S"(second), "d"(third), "g"(fourth), "g"(fifth), "g"(sixth)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
#elif defined(__aarch64__)
  asm volatile("mov x8, %1; mov x0, %2; mov x1, %3; mov x2, %4; mov x3, %5; mov x4, %6; mov x5, %7; svc 0; mov %0, x0"
               : "=r"(result)
               : "r"(number), "r"(first), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
#else
#error "The probe has no system call instruction for this processor"
#endif
  constexpr long highest_error = 4095;
  if (result >= 0 || result < -highest_error) return result;
  errno = static_cast<int>(-result);
  return -1;
}

constinit auto* next_syscall = raw_syscall;

int raw_prctl(int option, long second, long third, long fourth, long fifth) {
  return static_cast<int>(raw_syscall(SYS_prctl, option, second, third, fourth, fifth, 0));
}

constinit auto* next_prctl = raw_prctl;

template <std::size_t Count>
std::array<long, Count> numbers_in(std::va_list rest) {
  std::array<long, Count> numbers{};
  for (long& number : numbers) number = va_arg(rest, long);
  return numbers;
}

void stop_if_confining(long number, int operation, long mode, long filter) {
  const bool by_prctl = number == SYS_prctl && operation == PR_SET_SECCOMP;
  // libseccomp finds out what the kernel supports by calls that have no filter, or flags that cannot work.
  const bool is_strict = by_prctl ? mode == SECCOMP_MODE_STRICT : operation == SECCOMP_SET_MODE_STRICT && mode == 0;
  const bool is_filter = (by_prctl || operation == SECCOMP_SET_MODE_FILTER) && filter != 0;
  if ((!by_prctl && number != SYS_seccomp) || (!is_strict && !is_filter)) return;
  is_confined = true;
  process.publisher.close();
}

}  // namespace

void resolve_system_call_functions() {
  resolve_into(next_syscall, "syscall");
  resolve_into(next_prctl, "prctl");
}

// Like libc's versions, these read the largest number of arguments that any call has, whatever the caller passed.
OOMCAST_HOOK long syscall(long number, ...) noexcept {
  std::va_list rest;
  va_start(rest, number);
  const auto [first, second, third, fourth, fifth, sixth] = numbers_in<6>(rest);
  va_end(rest);
  stop_if_confining(number, static_cast<int>(first), second, third);
  if (number != SYS_execve || first == 0 || second == 0)
    return next_syscall(number, first, second, third, fourth, fifth, sixth);
  return ::execve(reinterpret_cast<const char*>(first), reinterpret_cast<char* const*>(second),
                  reinterpret_cast<char* const*>(third));
}

OOMCAST_HOOK int prctl(int option, ...) noexcept {
  std::va_list rest;
  va_start(rest, option);
  const auto [second, third, fourth, fifth] = numbers_in<4>(rest);
  va_end(rest);
  stop_if_confining(SYS_prctl, option, second, third);
  return next_prctl(option, second, third, fourth, fifth);
}

}  // namespace oomcast::probe
