#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "alerts/channel.hpp"
#include "base/masker/masker.hpp"
#include "collect/proc/procfs.hpp"
#include "data/hook_report.hpp"

namespace oomcast::run {

/// Keeps a job's masker up to date with the secrets that its processes were started with.
class JobSecrets {
 public:
  JobSecrets(std::span<const std::string> command, const collect::Environment& environment,
             std::span<const alerts::Channel> channels);

  [[nodiscard]] Masker& masker() { return masker_; }

  /// With each sample: reads the command and the environment of every new program, since a launch script may have set
  /// more.
  void observe(const std::vector<collect::Process>& processes);

  /// Replaces the hash of each container's path with a serial number. The hash is of the unmasked path, so a weak
  /// password in a dict key could be worked out from a recording that held it.
  void hide_path_hashes(std::span<Container> census);

 private:
  void add_new_variables(std::string_view environment);

  Masker masker_;
  std::unordered_set<std::size_t> variables_;  ///< A hash of each `NAME=value` that the masker has been given.
  std::vector<std::uint64_t> programs_;  ///< The `stack_start` of each that has been read and still runs, in order.
  std::unordered_map<std::size_t, std::size_t> path_numbers_;
  std::size_t paths_numbered_ = 0;
};

}  // namespace oomcast::run
