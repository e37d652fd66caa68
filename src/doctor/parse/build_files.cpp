#include "doctor/parse/build_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace oomcast::doctor {
namespace {

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::vector<std::string> leading_strings(std::string_view text) {
  text = trim(text);
  const bool is_list = text.starts_with('[');
  std::vector<std::string> strings;
  while (is_list || strings.empty()) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("[, \n")));
    if (text.find_first_of("'\"") != 0) break;
    const std::size_t end = text.find(text.front(), 1);
    if (end == std::string_view::npos) break;
    strings.emplace_back(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
  }
  return strings;
}

}  // namespace

std::vector<std::string> python_strings(std::string_view source, std::string_view key) {
  for (const std::string_view line : words(source, "\n")) {
    std::string_view rest = line;
    if (next_word(rest, " :=") == key && mentions(rest, "=")) return leading_strings(rest.substr(rest.find('=') + 1));
  }
  for (const std::string& opening : {fmt::format("('{}',", key), fmt::format("'{}':", key)}) {
    if (mentions(source, opening)) return leading_strings(source.substr(source.find(opening) + opening.size()));
  }
  return {};
}

std::optional<Version> python_version(std::string_view source, std::string_view key) {
  const auto values = python_strings(source, key);
  return values.empty() ? std::nullopt : Version::parse(values.front());
}

std::optional<GpuCode> GpuCode::parse(std::string_view name) {
  const bool ptx = name.starts_with("compute_");
  if (!ptx && !name.starts_with("sm_")) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  const bool exact = name.ends_with('a');
  if (exact || name.ends_with('f')) name.remove_suffix(1);
  const auto number = to_number<unsigned>(name);
  if (!number) return std::nullopt;
  return GpuCode{Version::of({*number / 10, *number % 10}), ptx, exact};
}

std::vector<std::string> find_gpu_code_list(std::string_view constants) {
  std::set<std::vector<std::string_view>> lists;
  while (!constants.empty()) {
    const std::string_view text = next_word(constants, std::string_view("\0", 1));
    if (!text.starts_with("sm_") && !text.starts_with("compute_")) continue;
    const auto list = words(text, " ");
    if (std::ranges::all_of(list, [](std::string_view name) { return GpuCode::parse(name).has_value(); }))
      lists.insert(list);
  }
  // Among several, a lone name is some other constant.
  if (lists.size() > 1) std::erase_if(lists, [](const auto& list) { return list.size() == 1; });
  if (lists.size() != 1) return {};
  return {lists.begin()->begin(), lists.begin()->end()};
}

std::optional<GeneratedCode> GeneratedCode::parse(std::string_view source) {
  constexpr std::string_view guard = "ValidateProtobufRuntimeVersion(";
  if (mentions(source, guard)) {
    // Its arguments are a domain and the three numbers.
    source.remove_prefix(source.find(guard));
    const auto arguments = words(source.substr(0, source.find(')')), ",");
    if (arguments.size() < 4) return std::nullopt;
    return GeneratedCode{.least_runtime = Version::parse(
                             fmt::format("{}.{}.{}", trim(arguments[1]), trim(arguments[2]), trim(arguments[3])))};
  }
  if (mentions(source, "import builder as _builder")) return GeneratedCode{.least_runtime = Version::of({3, 20})};
  if (mentions(source, "AddSerializedFile(")) return GeneratedCode{};
  if (mentions(source, "_descriptor.FieldDescriptor(")) return GeneratedCode{.is_legacy = true};
  return std::nullopt;
}

std::optional<bool> is_built_for_numpy_1(std::string_view constants) {
  // `import_array` is compiled into each extension. Only NumPy 2's knows the module's new name.
  if (!mentions(constants, "module compiled against ABI version")) return std::nullopt;
  return !mentions(constants, "numpy._core._multiarray_umath");
}

}  // namespace oomcast::doctor
