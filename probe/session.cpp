// Starts the probe in a process, and again in each forked child: it makes new tables and sends them to the watcher.
//
// The process has only one thread at both moments, so the descriptors used here cannot disturb another thread. None
// stays open. If any step fails, the process is not sampled.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "probe/hooks/hooks.hpp"
#include "probe/launch/concealment.hpp"
#include "probe/stacks/modules.hpp"
#include "probe/stacks/python.hpp"
#include "probe/tracker.hpp"
#include "probe/without_libc.hpp"

namespace oomcast::probe {
namespace {

sockaddr_un watcher_address{.sun_family = AF_UNIX};
std::size_t watcher_address_size = 0;
long watchers_confinement = LONG_MAX;

/// Mapped once. A child maps its own tables over its parent's, so a pointer into them never dangles.
void* shared_tables = nullptr;

bool find_watcher() {
  const char* const name = probe_setting(wire::socket_field);
  const std::size_t length = std::strcspn(name, ",");
  if (length == 0 || length >= sizeof watcher_address.sun_path) return false;
  std::memcpy(&watcher_address.sun_path[1], name, length);
  watcher_address_size = offsetof(sockaddr_un, sun_path) + 1 + length;
  if (name[length] == ',') watchers_confinement = std::strtol(probe_setting(wire::confinement_field), nullptr, 10);
  return true;
}

bool is_sandboxed() {
  static std::array<char, 8192> status;
  const auto file = ShortLivedDescriptor::for_reading("/proc/self/status");
  const std::size_t size = read_at(file.get(), std::as_writable_bytes(std::span(status).first(status.size() - 1)));
  if (size == 0) return true;
  status[size] = '\0';
  long confinement = 0;
  for (const char* line = status.data(); (line = std::strstr(line + 1, "\nSeccomp")) != nullptr;)
    confinement += std::strtol(line + std::strcspn(line, "\t"), nullptr, 10);
  return confinement > watchers_confinement;
}

/// Making a file that is larger than `ulimit -f` raises SIGXFSZ.
bool may_make_tables() {
  rlimit file_size{};
  return ::getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur >= sizeof(wire::Tables);
}

bool send_descriptor(int socket, int descriptor) {
  char nothing = 0;
  iovec data{.iov_base = &nothing, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptor)> control{};
  const msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  return ::syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL) == 1;
}

void open_tables() {
  if (!may_make_tables()) return;
  const ShortLivedDescriptor socket(::syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (::syscall(SYS_connect, socket.get(), &watcher_address, watcher_address_size) != 0) return;
  const ShortLivedDescriptor file(::syscall(SYS_memfd_create, wire::memfd_name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (::syscall(SYS_ftruncate, file.get(), sizeof(wire::Tables)) != 0 ||
      ::syscall(SYS_fcntl, file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return;
  }
  void* const mapped = raw_mmap(shared_tables, sizeof(wire::Tables), PROT_READ | PROT_WRITE,
                                MAP_SHARED | (shared_tables != nullptr ? MAP_FIXED : 0), file.get(), 0);
  if (mapped == MAP_FAILED) return;
  shared_tables = mapped;
  process.publisher.open(*static_cast<wire::Tables*>(mapped), python.support, malloc_coverage);
  if (!send_descriptor(socket.get(), file.get())) ::syscall(SYS_madvise, &process, sizeof process, MADV_DONTNEED);
}

void start_in_child() {
  if (is_confined) return;
  const KeepErrno keep;
  // For kernels before 4.14, which have no MADV_WIPEONFORK.
  if (::syscall(SYS_madvise, &process, sizeof process, MADV_DONTNEED) != 0) return;
  process.salt = static_cast<std::uint64_t>(::syscall(SYS_getpid));
  init_thread();
  if (!is_sandboxed()) open_tables();
}

void prepare_python(char** arguments) {
  find_python();
  if (python.support == wire::Python::none || *probe_setting(wire::hook_field) == '\0') return;
  enable_python_hook(arguments);
  if (python.support == wire::Python::known) prepare_hook_calls();
}

/// glibc passes a constructor the arguments of `main`.
[[gnu::constructor]] void start(int /*unused*/, char** arguments) {
  const KeepErrno keep;
  const bool is_injected = own_injection() != nullptr;
  find_loader_functions();
  resolve_heap_functions();
  resolve_mapping_functions();
  resolve_loader_hook();
  resolve_exec_functions();
  resolve_shell_functions();
  resolve_system_call_functions();
  resolve_environment_functions();
  if (!is_injected || is_confined || !find_watcher()) return;
  is_confined = is_sandboxed();
  if (is_confined) return;
  note_program_path();
  prepare_python(arguments);
  ::syscall(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
  // Where huge pages are the default, the first touch would cost 2 MiB in every process.
  ::syscall(SYS_madvise, &process, sizeof process, MADV_NOHUGEPAGE);
  if (!thread.sampler.is_seeded()) init_thread();
  const std::uint64_t countdown = thread.sampler.countdown();
  std::free(std::malloc(1));
  if (thread.sampler.countdown() == countdown) malloc_coverage = wire::Coverage::none;
  if (::pthread_atfork(nullptr, nullptr, start_in_child) == 0) open_tables();
}

}  // namespace
}  // namespace oomcast::probe

/// A program built with AddressSanitizer refuses to start behind a preloaded library, unless this hook tells it to.
OOMCAST_HOOK const char* __asan_default_options() { return "verify_asan_link_order=0"; }
