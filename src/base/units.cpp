#include "base/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace oomcast {
namespace {

/// Splits `1.5 GB` into its number, which must not be negative, and its unit.
std::optional<std::pair<double, std::string_view>> number_and_unit(std::string_view text) {
  text = trim(text);
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const auto number = to_number<double>(text.substr(0, digits));
  if (!number || *number < 0) return std::nullopt;
  return std::pair(*number, trim(text.substr(digits)));
}

std::pair<std::string, std::string_view> duration_parts(Seconds duration) {
  if (duration > 0s && duration < 1s) return {fmt::format("{:.0f}", duration / 1ms), "ms"};
  if (duration < 100s) return {fmt::format("{:.0f}", duration / 1s), "s"};
  if (duration < 100min) return {fmt::format("{:.0f}", duration / 1min), "min"};
  if (duration < 48h) return {fmt::format("{:.1f}", duration / 1h), "h"};
  return {fmt::format("{:.1f}", duration / 24h), "days"};
}

}  // namespace

std::optional<Bytes> size_unit(std::string_view name) {
  const std::string unit = lowercase(name);
  if (unit == "b" || unit == "bytes") return Bytes(1);
  const std::size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
  if (prefix == std::string_view::npos) return std::nullopt;
  const std::string_view suffix = std::string_view(unit).substr(1);
  if (!suffix.empty() && suffix != "b" && suffix != "i" && suffix != "ib") return std::nullopt;
  return Bytes(std::pow(suffix == "b" ? 1000 : 1024, prefix + 1));
}

std::optional<Bytes> parse_size(std::string_view text, Bytes bare) {
  const auto parts = number_and_unit(text);
  if (!parts) return std::nullopt;
  const auto unit = parts->second.empty() ? bare : size_unit(parts->second);
  if (!unit || parts->first * *unit > largest_size) return std::nullopt;
  return parts->first * *unit;
}

std::optional<Seconds> parse_duration(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, Seconds>, 7> units{
      {{"", 1s}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"min", 1min}, {"h", 1h}, {"d", 24h}}};
  const auto parts = number_and_unit(text);
  if (!parts) return std::nullopt;
  for (const auto& [name, unit] : units) {
    if (name == parts->second) return parts->first * unit;
  }
  return std::nullopt;
}

std::string format_size(Bytes size) {
  static constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = size.count();
  std::size_t unit = 0;
  for (; std::abs(value) >= 1023.5 && unit + 1 < units.size(); ++unit) value /= 1024;
  std::string number = fmt::format("{:.{}f}", value, std::abs(value) < 100 ? 1 : 0);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return number + " " + units.at(unit);
}

std::string format_rate(BytesPerSecond rate) {
  if (rate * 1s >= 1_MiB) return fmt::format("+{}/s", format_size(rate * 1s));
  if (rate * 1min >= 1_MiB) return fmt::format("+{}/min", format_size(rate * 1min));
  return fmt::format("+{}/h", format_size(rate * 1h));
}

std::string format_duration(Seconds duration) {
  const auto [number, unit] = duration_parts(duration);
  return fmt::format("{} {}", number, unit);
}

std::string format_range(Seconds low, Seconds high) {
  // If the growth may be almost zero, the range has no useful upper end.
  if (high > 1000 * 24h) return format_duration(low) + "+";
  const auto [number, unit] = duration_parts(low);
  if (unit == duration_parts(high).second) return fmt::format("{}-{}", number, format_duration(high));
  return fmt::format("{} {} to {}", number, unit, format_duration(high));
}

}  // namespace oomcast
