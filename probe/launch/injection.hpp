// How the probe gets into a program without the job seeing it. At the moment of exec, two entries are added to the
// program's environment: `wire::probe_variable`, and LD_PRELOAD with the probe in front of what the job had there. The
// probe takes both out again as it loads (see concealment.hpp).
//
// oomcast starts the job's first program this way, and the probe starts all others.
#pragma once

#include <alloca.h>

#include <array>
#include <cerrno>
#include <string_view>

#include "probe/launch/program.hpp"
#include "probe/launch/variables.hpp"

namespace oomcast::probe {

inline constexpr std::string_view preload_variable = "LD_PRELOAD";

/// Both builds of the probe have a file name that begins with this.
inline constexpr std::string_view probe_stem = "liboomcast_probe";

inline constexpr std::size_t longest_folder = 1024;

struct Injection {
  std::array<char, longest_folder> folder{};  ///< Where the probe is installed.
  std::array<char, 256> entry{};              ///< `wire::probe_variable`, with its value.
  FileId loader;                              ///< One that is known to load the probe.
};

/// The path of the probe at the front of a value of LD_PRELOAD. Empty if something else is there.
std::string_view probe_in(std::string_view preloaded);

/// The environment that a program gets if the probe goes in. Its caller provides the memory.
class InjectedEnvironment {
 public:
  InjectedEnvironment(const Injection& injection, char* const* environment);

  /// False also if the probe is there already, as when one oomcast runs inside another.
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

/// Calls `start` with the environment that `program` is to get. Both return 0 or an error number.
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
