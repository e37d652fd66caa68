#include "cli/config_value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/spelling.hpp"
#include "core/text.hpp"

namespace oomcast::cli {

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

std::string line_of(const toml::node& node, const std::string& file) {
  return fmt::format("{} line {}", file, node.source().begin.line);
}

UserError unknown_key(const std::string& line, std::string_view name, std::span<const std::string_view> known) {
  return UserError(fmt::format("{}: unknown key {}{}; the keys are {}", line, excerpt(name), suggestion(name, known),
                               fmt::join(known, ", ")));
}

}  // namespace oomcast::cli
