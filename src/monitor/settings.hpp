#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "forecast/options.hpp"
#include "monitor/fleet_settings.hpp"
#include "monitor/rescue_action.hpp"
#include "notify/channel.hpp"

namespace oomcast::monitor {

/// What is done with finished runs: nothing, tune a candidate on them, or also promote it if it is no worse.
enum class Learning : std::uint8_t { off, shadow, promote };

/// How a job is watched: the config file, with the flags on top.
struct Settings {
  Seconds interval = 1s;
  std::optional<Bytes> limit;
  forecast::Options forecast;
  std::optional<std::string> name;  ///< Of the job's profile, in place of its command.
  bool use_profiles = true;
  Learning learning = Learning::off;

  bool use_probe = true;
  bool use_hook = true;
  std::optional<RescueAction> on_critical;
  std::vector<notify::Channel> channels;
  Language language = Language::en;  ///< Of channels that name none.

  bool watch_gpus = true;
  std::optional<Seconds> gpu_interval;
  Seconds gpu_timeout = 10s;

  std::vector<std::filesystem::path> signature_files;  ///< For explaining a failure.

  FleetSettings fleet;
  AgentSettings agent;

  bool record = true;
  bool keep_source = true;  ///< The lines around a finding.
  std::filesystem::path home;

  /// Unless told, no less than a second: listing a GPU's processes takes the driver's global lock.
  [[nodiscard]] Seconds gpu_period() const { return gpu_interval.value_or(std::max<Seconds>(interval, 1s)); }
};

}  // namespace oomcast::monitor

template <>
inline constexpr auto oomcast::names<oomcast::monitor::Learning> = name_list("off", "shadow", "promote");
