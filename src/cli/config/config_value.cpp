#include "cli/config/config_value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/spelling.hpp"

namespace oomcast::cli {
namespace {

constexpr std::size_t longest_secret = 4096;

std::filesystem::path path_in(const std::string& text, const std::filesystem::path& folder) {
  const auto home = environment_variable("HOME");
  return home && text.starts_with("~/") ? std::filesystem::path(*home) / text.substr(2) : folder / text;
}

}  // namespace

std::string Value::string() const {
  if (const auto content = node->value<std::string>()) return *content;
  throw UserError(fmt::format("{}: wrong type of value; write a string in quotes", place));
}

std::string Value::text() const {
  const auto number = node->is_number() ? node->value<double>() : std::nullopt;
  return number ? fmt::format("{}", *number) : string();
}

bool Value::boolean() const {
  if (const auto truth = node->value_exact<bool>()) return *truth;
  throw UserError(fmt::format("{}: wrong type of value; write true or false, without quotes", place));
}

std::vector<std::string> Value::strings() const {
  const toml::array* const list = node->as_array();
  if (list == nullptr) {
    const std::string all = string();
    const auto found = words(all, ", ");
    return {found.begin(), found.end()};
  }
  std::vector<std::string> items;
  for (const toml::node& item : *list) items.push_back(Value{&item, place}.string());
  return items;
}

std::string Value::from_variable() const {
  if (const auto content = environment_variable(string().c_str())) return *content;
  throw error("that environment variable is empty or not set; export it where oomcast runs");
}

std::string Value::from_file(const std::filesystem::path& folder) const {
  try {
    return replaced(read_file(path_in(string(), folder), longest_secret), "\xef\xbb\xbf", "");
  } catch (const std::system_error& failure) {
    throw error(fmt::format("cannot read that file: {}; check the path", failure.code().message()));
  }
}

std::string Value::certificates(const std::filesystem::path& folder) const {
  std::error_code ignored;
  const auto path = std::filesystem::absolute(path_in(string(), folder), ignored);
  if (!std::filesystem::is_regular_file(path, ignored) || ::access(path.c_str(), R_OK) != 0)
    throw error("cannot read that file; name a file of PEM certificates");
  return path;
}

void Value::set_once(std::string& field, std::string_view content) const {
  if (!field.empty()) throw error("give only one of the key itself, its _env and its _file");
  field = trim(content);
  if (field.empty()) throw error("it is empty");
  if (field.size() > longest_secret) throw error("it is over 4 KiB long");
}

UserError Value::error(std::string_view problem) const { return UserError(fmt::format("{}: {}", place, problem)); }

std::string line_of(const toml::node& node, const std::string& file) {
  return fmt::format("{} line {}", file, node.source().begin.line);
}

UserError unknown_key(const std::string& line, std::string_view name, std::span<const std::string_view> known) {
  return UserError(fmt::format("{}: unknown key {}{}; the keys are {}", line, excerpt(name), suggestion(name, known),
                               fmt::join(known, ", ")));
}

}  // namespace oomcast::cli
