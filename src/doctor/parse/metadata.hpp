// What an installed Python distribution says of itself.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doctor/parse/markers.hpp"
#include "doctor/parse/version.hpp"

namespace oomcast::doctor {

struct Requirement {
  std::string name;
  VersionRange range;
};

struct Metadata {
  std::string name;
  Version version;
  std::vector<Requirement> requirements;  ///< Those that apply to this Python, with no extra.
};

/// In lower case, with one `-` for each run of `-`, `_` and `.`.
std::string package_name(std::string_view written);

/// `name[extras] (range)`, where all but the name may be absent.
std::optional<Requirement> parse_requirement(std::string_view text);

/// Reads a METADATA or PKG-INFO file. Requirements that cannot be understood are left out.
std::optional<Metadata> parse_metadata(std::string_view text, const MarkerValues& values);

/// The paths in a RECORD file that end in `suffix`.
std::vector<std::string> recorded_files(std::string_view record, std::string_view suffix);

}  // namespace oomcast::doctor
