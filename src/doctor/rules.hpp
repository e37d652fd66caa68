// The contents of rules.toml: which versions of drivers, libraries and packages work together.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "doctor/packaging.hpp"

namespace oomcast::doctor {

/// From the least serious to the most serious.
enum class CheckStatus : std::uint8_t { ok, skipped, warning, error };

struct CudaRule {
  VersionRange versions;
  Version minimum_driver;
  Version minimum_capability;
  std::vector<std::string> libraries;
};

struct CudnnRule {
  VersionRange versions;
  Version minimum_capability;
};

struct TensorFlowRule {
  VersionRange versions;
  Version cuda;
  Version cudnn;
};

struct ConflictRule {
  Requirement package;
  Requirement with;
  CheckStatus status = CheckStatus::error;
  std::string effect;
  std::string install;
};

struct LeakRule {
  Requirement package;
  std::string effect;
  std::string advice;
};

struct SlowSetting {
  std::string name;
  std::optional<std::string> value;
  std::string effect;
};

/// Maps the first two numbers of a version to another version.
using VersionTable = std::map<Version, Version>;

struct Rules {
  std::vector<std::string> imports;
  VersionRange probe_pythons;
  std::vector<std::string> library_folders;
  std::map<std::string, std::string> aliases;
  VersionTable toolkit_driver;
  VersionTable first_toolkit;
  VersionTable torchvision;
  VersionTable renamed_capability;
  std::vector<Version> jetson_capabilities;
  std::vector<CudaRule> cuda;
  std::vector<CudnnRule> cudnn;
  std::vector<TensorFlowRule> tensorflow;
  std::vector<ConflictRule> conflicts;
  std::vector<LeakRule> leaks;
  std::vector<SlowSetting> slow_settings;
};

/// Throws `std::runtime_error`, naming the line, if a row is malformed.
Rules parse_rules(std::string_view text);

/// The text of rules.toml, which is compiled into the program.
std::string_view rules_file();
const Rules& built_in_rules();

/// The first row that covers the release of `version`, or null.
template <typename Rule>
const Rule* rule_for(const std::vector<Rule>& rows, const Version& version) {
  const Version release = Version::of(version.release);
  const auto row = std::ranges::find_if(rows, [&](const Rule& rule) { return rule.versions.admits(release); });
  return row == rows.end() ? nullptr : &*row;
}

std::optional<Version> look_up(const VersionTable& table, const Version& version);

}  // namespace oomcast::doctor

template <>
inline constexpr auto oomcast::names<oomcast::doctor::CheckStatus> = name_list("ok", "skipped", "warning", "error");
