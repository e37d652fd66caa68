#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "alerts/channel.hpp"
#include "cluster/settings.hpp"
#include "data/report.hpp"
#include "forecast/options.hpp"
#include "training/tuning.hpp"

namespace oomcast::run {

/// What `--on-critical` asks for: a signal, or else a program.
struct RescueAction {
  int signal = 0;
  std::string name;  ///< Such as `SIGUSR1`, or the program's path.
};

/// How a job is watched: the values of the config file, overridden by the flags.
struct Settings {
  Seconds interval = 1s;
  std::optional<Bytes> limit;
  forecast::Options forecast;
  std::optional<std::string> name;  ///< Identifies the job's profile, in place of the command.
  std::string project;              ///< The folder that the profile belongs to. If it is empty, no profile is used.
  bool use_profiles = true;
  bool fails_on_leak = false;  ///< No profile may excuse growth. A healthy run is still added to its profile.
  training::Learning learning = training::Learning::off;

  bool use_probe = true;
  bool use_hook = true;
  std::optional<RescueAction> on_critical;
  std::vector<alerts::Channel> channels;
  Language language = Language::en;  ///< For channels that set no language.
  bool is_quiet = false;             ///< A healthy run prints nothing.

  bool watch_gpus = true;
  std::optional<Seconds> gpu_interval;
  Seconds gpu_timeout = 10s;

  std::vector<std::filesystem::path> signature_files;  ///< For explaining a failure.

  cluster::ClusterSettings cluster;
  cluster::AgentSettings agent;

  bool record = true;
  bool keep_source = true;  ///< Whether to record the source code around a finding's line.
  std::filesystem::path home;

  /// The default is a second or more, because listing a GPU's processes takes the driver's global lock.
  [[nodiscard]] Seconds gpu_period() const { return gpu_interval.value_or(std::max<Seconds>(interval, 1s)); }
};

/// The working directory of a process, which is what gives `python train.py` its meaning. Empty if it cannot be read.
std::string project_of(int pid);

// A model or a profile that cannot be used never stops a job from being watched. So these two functions do not throw,
// but return notices for the user.

/// Gives `settings.forecast` the models that it lacks, and the profile of `settings.name` or else of `command`.
std::vector<std::string> load_models_and_profile(Settings& settings, const std::optional<std::string>& command);

/// Adds a run to the profile that was loaded for it, if the job succeeded and never ran out of memory.
std::optional<std::string> add_to_profile(const Settings& settings, const Report& report, const RunPattern& pattern);

}  // namespace oomcast::run
