#include "doctor/parse/loader_output.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::doctor {
namespace {

/// What comes before the first `mark`, and after it.
std::optional<std::pair<std::string_view, std::string_view>> split_at(std::string_view text, std::string_view mark) {
  const std::size_t place = text.find(mark);
  if (place == std::string_view::npos) return std::nullopt;
  return std::pair(text.substr(0, place), text.substr(place + mark.size()));
}

/// `soname => path (0x...)`, `soname => not found` or `path (0x...)`.
std::optional<LoadedObject> listed_object(std::string_view line) {
  const auto [name, place] = split_at(line, " => ").value_or(std::pair(std::string_view(), line));
  if (place == "not found") return LoadedObject{.soname = std::string(base_name(name))};
  const std::size_t address = place.rfind(" (0x");
  if (address == std::string_view::npos) return std::nullopt;
  const std::string_view path = place.substr(0, address);
  return LoadedObject{std::string(base_name(name.empty() ? path : name)), std::string(path)};
}

/// `name, version VERSION<tab>(user)`. NVIDIA names each library's symbol version after its soname.
Unresolved undefined_symbol(std::string_view text) {
  text = text.substr(0, text.find('\t'));
  const auto [name, version] = split_at(text, ", version ").value_or(std::pair(text, std::string_view()));
  return {std::string(name), std::string(version.find(".so") == std::string_view::npos ? "" : version)};
}

}  // namespace

LoaderOutput parse_loader_output(std::string_view text) {
  LoaderOutput output;
  for (const std::string_view line : words(text, "\n")) {
    if (line.starts_with('\t')) {
      const auto object = listed_object(line.substr(1));
      // A library that is not found is listed once for each that needs it.
      if (object && std::ranges::count(output.objects, object->soname, &LoadedObject::soname) == 0)
        output.objects.push_back(*object);
    } else if (const auto refusal = split_at(line, "error while loading shared libraries: ")) {
      output.refusal = refusal->second;
    } else if (const auto symbol = split_at(line, "undefined symbol: ")) {
      output.unresolved.push_back(undefined_symbol(symbol->second));
    } else if (const auto version = split_at(line, ": version `")) {
      output.unresolved.push_back(
          {std::string(version->second.substr(0, version->second.find('\''))), std::string(base_name(version->first))});
    }
  }
  return output;
}

}  // namespace oomcast::doctor
