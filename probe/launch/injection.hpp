// How the probe gets into a program without the job seeing it. At the moment of exec, two entries are added to the
// program's environment: `wire::probe_variable`, and LD_PRELOAD with the probe in front of what the job had there. The
// probe takes both out again as it loads (see concealment.hpp).
//
// oomcast starts the job's first program this way, and the probe starts all others.
//
// All of this may run between vfork and exec, so it allocates nothing and takes no lock.
#pragma once

#include <alloca.h>
#include <fcntl.h>
#include <sys/types.h>

#include <array>
#include <cerrno>
#include <string_view>

#include "probe/without_libc.hpp"

namespace oomcast::probe {

inline constexpr int unknown_folder = -1;

/// A program, named in any of the ways that the exec functions allow.
struct Program {
  const char* path = "";     ///< If this is empty, `folder` is the program's own descriptor.
  int folder = AT_FDCWD;     ///< What a relative path starts from.
  bool is_searched = false;  ///< A name without a slash is looked for in this process's PATH.
};

struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  friend bool operator==(const FileId&, const FileId&) = default;
};

/// The dynamic loader of this process. Call it early, since a later chroot may put another file at the same path.
FileId own_loader();

/// Whether `program`, or the interpreter of that script, is for this kind of processor and is started by `known_loader`
/// or by the loader of a glibc that is new enough. When in doubt the answer is no: a program still works without the
/// probe, but it may not start at all with a library that it cannot load.
bool has_suitable_loader(const Program& program, FileId known_loader);

/// Whether a program that this process starts could map `library`. In a sandbox or as another user, it may not.
bool can_map(const char* library);

inline constexpr std::string_view preload_variable = "LD_PRELOAD";

/// Both builds of the probe have a file name that begins with this.
inline constexpr std::string_view probe_stem = "liboomcast_probe";

inline constexpr std::size_t longest_folder = 1024;

struct Injection {
  std::array<char, longest_folder> folder{};  ///< Where the probe is installed.
  std::array<char, 256> entry{};              ///< `wire::probe_variable`, with its value.
  FileId loader;                              ///< A loader that is known to load the probe.
};

/// The path of the probe at the front of a value of LD_PRELOAD. Empty if something else is there.
std::string_view probe_in(std::string_view preloaded);

/// A program's environment with the probe added. The caller provides the memory.
class InjectedEnvironment {
 public:
  InjectedEnvironment(const Injection& injection, char* const* environment);

  /// Whether `program` can be started with the probe. False if the probe is in the environment already, as when one
  /// oomcast runs inside another.
  [[nodiscard]] bool suits(const Program& program) const;

  [[nodiscard]] std::size_t bytes_needed() const;
  char* const* write_to(void* memory) const;

 private:
  const Injection& injection_;
  std::span<char* const> entries_;
  char* const* preload_entry_;
  std::string_view preloaded_;
  std::array<char, longest_folder + 32> library_;
};

/// Calls `start` with the environment that `program` should get. Both return 0 or an error number.
template <typename Start>
int start_with_probe(const Injection& injection, const Program& program, char* const* environment, const Start& start) {
  const int errno_before = errno;
  const InjectedEnvironment injected(injection, environment);
  const bool suits = injected.suits(program);
  errno = errno_before;
  // After vfork, memory from anywhere but the stack would stay allocated in the parent.
  const int error = suits ? start(injected.write_to(alloca(injected.bytes_needed()))) : 0;
  return suits && error != E2BIG ? error : start(environment);
}

}  // namespace oomcast::probe
