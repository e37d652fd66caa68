#include "doctor/parse/metadata.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::doctor {
namespace {

std::optional<Requirement> applying_requirement(std::string_view text, const MarkerValues& values) {
  const std::size_t semicolon = text.find(';');
  if (semicolon != std::string_view::npos && marker_holds(text.substr(semicolon + 1), values) != true)
    return std::nullopt;
  return parse_requirement(text.substr(0, semicolon));
}

}  // namespace

std::optional<Requirement> parse_requirement(std::string_view text) {
  text = trim(text);
  const std::string_view name = text.substr(0, text.find_first_of(" \t[(<>=!~@"));
  text = trim(text.substr(name.size()));
  if (text.starts_with('[')) text = trim(text.substr(text.find(']') + 1));
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  const auto range = VersionRange::parse(text);
  if (name.empty() || !range) return std::nullopt;
  return Requirement{package_name(name), *range};
}

std::string package_name(std::string_view written) {
  std::string name;
  for (const std::string_view piece : words(written, "-_.")) name += (name.empty() ? "" : "-") + lowercase(piece);
  return name;
}

std::optional<Metadata> parse_metadata(std::string_view text, const MarkerValues& values) {
  // The description follows an empty line, and may quote anything.
  text = text.substr(0, std::min(text.find("\n\n"), text.find("\n\r\n")));
  Metadata metadata;
  std::optional<Version> version;
  for (const std::string_view line : words(text, "\n")) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string key = lowercase(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    if (key == "name") metadata.name = package_name(value);
    if (key == "version") version = Version::parse(value);
    if (key != "requires-dist") continue;
    if (auto requirement = applying_requirement(value, values)) metadata.requirements.push_back(*requirement);
  }
  if (metadata.name.empty() || !version) return std::nullopt;
  metadata.version = *version;
  return metadata;
}

std::vector<std::string> recorded_files(std::string_view record, std::string_view suffix) {
  std::vector<std::string> paths;
  for (std::string_view line : words(record, "\r\n")) {
    const std::string_view path = next_word(line, line.starts_with('"') ? "\"" : ",");
    if (path.ends_with(suffix)) paths.emplace_back(path);
  }
  return paths;
}

}  // namespace oomcast::doctor
