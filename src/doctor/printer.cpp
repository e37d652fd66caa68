#include "doctor/printer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace oomcast::doctor {
namespace {

constexpr std::size_t check_status_width = 9;
constexpr std::size_t check_id_width = 22;
constexpr std::size_t check_detail_width = 88;

std::string next_check_line() { return "\n" + std::string(check_status_width + check_id_width, ' '); }

/// Wraps `text` in the detail column. The column is widened for a long path, so that the path can be copied whole.
std::string check_paragraph(std::string_view text) {
  std::size_t width = check_detail_width;
  for (const std::string_view word : words(text)) width = std::max(width, word.size());
  return fmt::format("{}", fmt::join(wrapped(text, static_cast<int>(width)), next_check_line()));
}

std::string count_text(std::span<const Check> checks, CheckStatus status) {
  const auto count = std::ranges::count(checks, status, &Check::status);
  return fmt::format("{} {}{}", count, name_of(status), count == 1 ? "" : "s");
}

}  // namespace

std::string checks_text(std::span<const Check> checks, const Style& style) {
  static constexpr std::array tones{Tone::good, Tone::plain, Tone::warning, Tone::bad};
  std::string text;
  for (const Check& check : checks) {
    text += style.paint(tones.at(static_cast<std::size_t>(check.status)),
                        fmt::format("{:<{}}", name_of(check.status), check_status_width));
    text += fmt::format("{:<{}}{}", check.id, check_id_width, check_paragraph(check.detail));
    if (!check.advice.empty()) text += next_check_line() + check_paragraph("-> " + check.advice);
    for (const std::string& command : check.commands) text += next_check_line() + "   " + command;
    text += '\n';
  }
  text += fmt::format("\n{}, {}", count_text(checks, CheckStatus::error), count_text(checks, CheckStatus::warning));
  // A skipped check has advice only if it could not be completed. The advice says how to complete it.
  for (const Check& check : checks) {
    if (check.status == CheckStatus::skipped && !check.advice.empty())
      text += fmt::format("; {} was left unfinished", check.id);
  }
  return text + '\n';
}

std::string checks_json(std::span<const Check> checks) {
  nlohmann::ordered_json result{{"schema", 1}, {"checks", nlohmann::ordered_json::array()}};
  for (const Check& check : checks) {
    std::string advice = check.advice;
    for (const std::string& command : check.commands) advice += "\n" + command;
    result["checks"].push_back({{"id", check.id},
                                {"status", name_of(check.status)},
                                {"detail", check.detail},
                                {"advice", advice.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(advice)},
                                {"commands", check.commands}});
  }
  return result.dump(2) + "\n";
}

}  // namespace oomcast::doctor
