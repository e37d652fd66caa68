// Legal things that break heap profilers. `hostile NAME` does one of them, and prints "ok" if all went as it should.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <source_location>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "probe/wire.hpp"

namespace {

/// Nearly every block of this size is sampled.
constexpr std::size_t big = 2 << 20;

const char* library_path = nullptr;

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "failed at line %u\n", where.line());
  ::_exit(1);
}

void churn(int rounds = 20) {
  for (int i = 0; i < rounds; ++i) {
    auto* const block = static_cast<char*>(std::malloc(i % 2 == 0 ? big : 100));
    check(block != nullptr);
    block[99] = 'x';
    auto* const larger = static_cast<char*>(std::realloc(block, 2 * big));
    check(larger != nullptr && larger[99] == 'x');
    std::free(larger);
  }
}

void map_and_unmap() {
  void* const pages = ::mmap(nullptr, big, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(pages != MAP_FAILED && ::munmap(pages, big) == 0);
}

void await(long child) {
  int status = -1;
  while (::waitpid(static_cast<int>(child), &status, 0) < 0) check(errno == EINTR);
  check(status == 0);
}

void churn_in_child(long child) {
  if (child != 0) {
    await(child);
    return;
  }
  churn();
  ::_exit(0);
}

/// Threads that allocate for as long as the result lives.
std::vector<std::jthread> churners(int count) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) churn();
    });
  }
  return threads;
}

void on_timer(void (*handler)(int), long microseconds) {
  static std::array<char, 32768> other_stack;
  const stack_t stack{.ss_sp = other_stack.data(), .ss_size = other_stack.size()};
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  const itimerval often{{0, microseconds}, {0, microseconds}};
  check(::sigaltstack(&stack, nullptr) == 0 && ::sigaction(SIGALRM, &action, nullptr) == 0 &&
        ::setitimer(ITIMER_REAL, &often, nullptr) == 0);
}

std::atomic<int> handled;

void fork_under_threads() {
  const auto threads = churners(32);
  for (int i = 0; i < 30; ++i) churn_in_child(::fork());
}

void fork_without_handlers() {
  for (int i = 0; i < 20; ++i) {
    churn();
    churn_in_child(::syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  }
}

void vfork_and_spawn() {
  const auto threads = churners(4);
  std::string name = "/bin/true";
  std::array<char*, 2> arguments{name.data(), nullptr};
  for (int i = 0; i < 30; ++i) {
    int child = 0;
    check(::posix_spawn(&child, name.c_str(), nullptr, nullptr, arguments.data(), environ) == 0);
    await(child);
    child = ::vfork();  // NOLINT(bugprone-unsafe-functions)
    if (child == 0) {
      ::execv(arguments[0], arguments.data());
      ::_exit(1);
    }
    await(child);
  }
}

void dlopen_while_allocating() {
  const auto threads = churners(4);
  for (int i = 0; i < 200; ++i) {
    void* const library = ::dlopen(library_path, RTLD_NOW);
    check(library != nullptr);
    reinterpret_cast<void (*)(const char*, std::size_t, int)>(::dlsym(library, "take"))("new", big, 2);
    reinterpret_cast<void (*)()>(::dlsym(library, "give_back"))();
    check(::dlclose(library) == 0);
  }
}

/// threadpoolctl does this: its callback waits for the GIL, whose holder allocates.
void wait_under_the_loaders_lock() {
  ::dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void*) {
        std::thread([] { churn(); }).join();
        return 1;
      },
      nullptr);
}

void allocate_in_signal_handlers() {
  // libc's malloc must not interrupt itself, so only one of the handler and the loop calls it at a time.
  on_timer([](int) { churn(2), ++handled; }, 300);
  while (handled < 1000) map_and_unmap();
  on_timer([](int) { map_and_unmap(), ++handled; }, 300);
  while (handled < 2000) churn();
  on_timer(SIG_IGN, 0);
}

void fork_in_signal_handlers() {
  static std::atomic<bool> is_child;
  on_timer(
      [](int) {
        if (handled++ >= 100) return;
        const int child = ::fork();
        is_child = child == 0;
        if (child != 0) await(child);
      },
      5000);
  while (handled < 100 && !is_child) map_and_unmap();
  if (is_child) churn_in_child(0);
  on_timer(SIG_IGN, 0);
}

void allocate_at_thread_exit() {
  struct ThreadExit {
    ~ThreadExit() { churn(2); }
  };
  static pthread_key_t key;
  ::pthread_key_create(&key, [](void* value) { churn(2), ::pthread_setspecific(key, value); });
  for (int i = 0; i < 200; ++i) {
    std::thread([] {
      const thread_local ThreadExit at_exit;
      ::pthread_setspecific(key, &at_exit);
    }).join();
  }
  std::atexit([] { churn(); });
}

void cancel_threads() {
  for (int i = 0; i < 50; ++i) {
    pthread_t thread{};
    // malloc is no cancellation point, so this must reach its end.
    const auto body = [](void* result) -> void* {
      ::pthread_cancel(::pthread_self());
      churn();
      return result;
    };
    void* result = nullptr;
    check(::pthread_create(&thread, nullptr, body, &i) == 0 && ::pthread_join(thread, &result) == 0 && result == &i);
  }
}

/// The smallest stack that there is, with all but 4 KiB of it in use.
void small_thread_stacks() {
  churn();  // Binding malloc lazily would itself take more.
  const auto body = [](void*) -> void* {
    pthread_attr_t own;
    void* lowest = nullptr;
    std::size_t size = 0;
    check(::pthread_getattr_np(::pthread_self(), &own) == 0 && ::pthread_attr_getstack(&own, &lowest, &size) == 0);
    const auto left = static_cast<std::size_t>(reinterpret_cast<char*>(&size) - static_cast<char*>(lowest));
    static_cast<volatile char*>(::alloca(left - 4096))[0] = 1;
    churn();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_t thread{};
  ::pthread_attr_init(&attributes);
  check(::pthread_attr_setstacksize(&attributes, static_cast<std::size_t>(PTHREAD_STACK_MIN)) == 0 &&
        ::pthread_create(&thread, &attributes, body, nullptr) == 0 && ::pthread_join(thread, nullptr) == 0);
}

/// A coroutine's stack, full of stale return addresses, that ends at a page which cannot be read.
void foreign_stacks() {
  constexpr std::size_t size = 65536;
  auto* const stack = static_cast<void**>(::mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  check(::mprotect(static_cast<void*>(stack), size, PROT_READ | PROT_WRITE) == 0);
  static ucontext_t caller;
  constexpr std::size_t words = size / sizeof(void*);
  static void* const* top = stack + words;
  static void* stale = __builtin_return_address(0);
  ucontext_t coroutine{};
  ::getcontext(&coroutine);
  coroutine.uc_stack = {.ss_sp = static_cast<void*>(stack), .ss_size = size};
  ::makecontext(
      &coroutine,
      [] {
        for (auto* word = static_cast<void**>(__builtin_frame_address(0)); word < top; ++word) *word = stale;
        churn();
        ::setcontext(&caller);
      },
      0);
  check(::swapcontext(&caller, &coroutine) == 0);
}

void close_every_descriptor() {
  const int output = ::fcntl(STDOUT_FILENO, F_DUPFD, 200);
  for (int number = 0; number < output; ++number) ::close(number);
  const auto opens_the_lowest = [] {
    churn();
    check(::open("/dev/null", O_RDONLY) == 0 && ::fcntl(1, F_GETFD) < 0 && ::fcntl(2, F_GETFD) < 0 && ::close(0) == 0);
  };
  opens_the_lowest();
  const int child = ::fork();
  opens_the_lowest();
  churn_in_child(child);
  ::dup2(output, STDOUT_FILENO);
}

void tight_limits() {
  for (const auto& [resource, most] : {std::pair(RLIMIT_FSIZE, 4096), std::pair(RLIMIT_NOFILE, 3)}) {
    const int child = ::fork();
    if (child != 0) {
      await(child);
      continue;
    }
    const rlimit limit{static_cast<rlim_t>(most), static_cast<rlim_t>(most)};
    check(::setrlimit(resource, &limit) == 0);
    churn_in_child(::fork());
    ::_exit(0);
  }
}

void clear_the_environment() {
  check(::clearenv() == 0);
  churn_in_child(::fork());
  const int child = ::fork();
  if (child == 0) ::execl("/bin/true", "true", nullptr);
  await(child);
}

/// A sandbox that kills any process that opens a socket.
void forbid_sockets() {
  churn();
  std::array<sock_filter, 4> steps{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_socket},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{steps.size(), steps.data()};
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  churn_in_child(::fork());
  check(std::system("/bin/true") == 0);
}

/// A sandbox that allows what malloc and this program need, and nothing else. It is set up as libseccomp would.
void forbid_nearly_everything() {
  std::vector<sock_filter> steps{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  for (const long allowed : {SYS_brk, SYS_mmap, SYS_mremap, SYS_munmap, SYS_clone, SYS_set_robust_list, SYS_wait4,
                             SYS_write, SYS_exit_group}) {
    steps.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, static_cast<unsigned>(allowed)});
    steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  }
  steps.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL});
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
  churn();
  map_and_unmap();
  churn_in_child(::fork());
  check(::write(STDOUT_FILENO, "ok\n", 3) == 3);
  ::_exit(0);
}

void rely_on_errno() {
  check(::dlerror() == nullptr);
  ::feenableexcept(FE_ALL_EXCEPT);
  errno = EDOM;
  churn();
  map_and_unmap();
  check(errno == EDOM);
  const volatile std::size_t too_much = SIZE_MAX - 8;
  void* const block = std::malloc(big);
  check(std::malloc(too_much) == nullptr && errno == ENOMEM && std::calloc(too_much, 2) == nullptr &&
        ::reallocarray(block, too_much, 2) == nullptr);
  check(::munmap(reinterpret_cast<void*>(1), big) != 0 && errno == EINVAL);
  std::free(block);
}

void throw_exceptions() {
  const auto threads = churners(4);
  for (int i = 0; i < 500; ++i) {
    try {
      throw std::runtime_error(std::string(big, 'x'));
    } catch (const std::runtime_error& error) {
      check(std::strlen(error.what()) == big);
    }
  }
}

/// Without this, a scenario would pass just as well with a probe that had given up.
bool is_being_sampled() {
  map_and_unmap();
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/memfd:oomcast-probe") != std::string::npos)
      return reinterpret_cast<const oomcast::wire::Header*>(std::stoull(line, nullptr, 16))->sites_used > 0;
  }
  return false;
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> scenarios{
      {"fork_under_threads", fork_under_threads},
      {"fork_without_handlers", fork_without_handlers},
      {"vfork_and_spawn", vfork_and_spawn},
      {"dlopen_while_allocating", dlopen_while_allocating},
      {"wait_under_the_loaders_lock", wait_under_the_loaders_lock},
      {"allocate_in_signal_handlers", allocate_in_signal_handlers},
      {"fork_in_signal_handlers", fork_in_signal_handlers},
      {"allocate_at_thread_exit", allocate_at_thread_exit},
      {"cancel_threads", cancel_threads},
      {"small_thread_stacks", small_thread_stacks},
      {"foreign_stacks", foreign_stacks},
      {"close_every_descriptor", close_every_descriptor},
      {"tight_limits", tight_limits},
      {"clear_the_environment", clear_the_environment},
      {"forbid_sockets", forbid_sockets},
      {"forbid_nearly_everything", forbid_nearly_everything},
      {"rely_on_errno", rely_on_errno},
      {"throw_exceptions", throw_exceptions},
  };
  check(count == 3 && scenarios.contains(arguments[1]));
  library_path = arguments[2];
  scenarios.find(arguments[1])->second();
  std::puts(is_being_sampled() ? "ok" : "unsampled");
}
