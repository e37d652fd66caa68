#include "logs/values/stamps.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t longest_stamp = 64;

template <bool (*Belongs)(char)>
std::string_view take_while(std::string_view& text) {
  std::size_t length = 0;
  while (length < text.size() && Belongs(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

bool take_one_of(std::string_view& text, std::string_view marks) {
  if (text.empty() || marks.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// Of a few digits, which cannot overflow.
int value_of(std::string_view digits) {
  int value = 0;
  for (const char digit : digits.substr(0, 9)) value = 10 * value + (digit - '0');
  return value;
}

/// What stands around the time of day.
struct DateParts {
  std::array<std::string_view, 3> numbers;
  std::size_t count = 0;
  int named_month = 0;
  bool has_points = false;  ///< Whoever writes 01.02.2025 puts the day first.
  std::optional<bool> is_afternoon;

  bool add(std::string_view text) {
    while (!text.empty()) {
      if (is_digit(text.front())) {
        if (!add_number(take_while<is_digit>(text))) return false;
      } else if (const auto word = take_while<is_letter>(text); !word.empty()) {
        if (!add_word(word)) return false;
      } else {
        if (text.starts_with("上午") || text.starts_with("下午")) is_afternoon = text.starts_with("下午");
        has_points = has_points || (text.front() == '.' && count == 1);
        text.remove_prefix(1);
      }
    }
    return true;
  }

  bool add_number(std::string_view digits) {
    if (digits.size() == 8 && count == 0) {
      numbers = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6)};
      count = 3;
      return true;
    }
    if (count == numbers.size() || digits.size() > 4) return false;
    numbers.at(count++) = digits;
    return true;
  }

  bool add_word(std::string_view written) {
    static constexpr std::array months{"january"sv,   "february"sv, "march"sv,    "april"sv,
                                       "may"sv,       "june"sv,     "july"sv,     "august"sv,
                                       "september"sv, "october"sv,  "november"sv, "december"sv};
    static constexpr auto idle =
        " t z st nd rd th at day days monday tuesday wednesday thursday friday saturday sunday"sv;
    const std::string word = lowercase(written);
    const auto* const month = std::ranges::find_if(months, [&](auto name) { return name.starts_with(word); });
    if (word == "am" || word == "pm") {
      is_afternoon = word == "pm";
    } else if (word.size() >= 3 && month != months.end()) {
      named_month = static_cast<int>(month - months.begin()) + 1;
    } else {
      const bool is_zone = word.size() <= 4 && std::ranges::all_of(written, [](char c) { return c <= 'Z'; });
      return is_zone || idle.find(" " + word) != std::string_view::npos;
    }
    return true;
  }
};

std::optional<std::chrono::sys_days> civil(std::string_view year, int month, int day) {
  if ((year.size() != 2 && year.size() != 4) || month > 12 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(value_of(year) + (year.size() == 2 ? 2000 : 0)) / month / day;
  return date.ok() ? std::optional(std::chrono::sys_days(date)) : std::nullopt;
}

/// Returns false if the parts are no date.
bool set_date(Stamp& stamp, const DateParts& parts) {
  const auto& [first, second, third] = parts.numbers;
  if (parts.named_month != 0) {
    // syslog leaves out the year. A leap year has every day that it may name.
    const std::string_view year = parts.count == 1 ? "2024" : second;
    stamp.day_first = stamp.month_first = first.size() == 4 ? civil(first, parts.named_month, value_of(second))
                                                            : civil(year, parts.named_month, value_of(first));
    return parts.count <= 2 && stamp.has_date();
  }
  if (parts.count == 2 && stamp.time) {
    stamp.day_first = civil("2024", value_of(second), value_of(first));
    stamp.month_first = civil("2024", value_of(first), value_of(second));
    return stamp.has_date();
  }
  if (parts.count != 3) return false;
  if (first.size() == 4) {
    stamp.day_first = stamp.month_first = civil(first, value_of(second), value_of(third));
  } else {
    stamp.day_first = civil(third, value_of(second), value_of(first));
    stamp.month_first = parts.has_points ? stamp.day_first : civil(third, value_of(first), value_of(second));
  }
  return stamp.has_date();
}

/// Takes `Z`, `+02:00` or `GMT-0700` off the front of `text`, and returns what to add to get UTC.
Seconds take_zone(std::string_view& text) {
  std::string_view rest = trim(text);
  if (rest.starts_with("UTC") || rest.starts_with("GMT")) rest.remove_prefix(3);
  const int sign = rest.starts_with('+') ? -1 : 1;
  if (!take_one_of(rest, "+-")) return 0s;
  const std::string_view digits = take_while<is_digit>(rest);
  const std::string_view minutes = take_one_of(rest, ":") ? take_while<is_digit>(rest) : ""sv;
  text = rest;
  if (digits.size() == 4) return sign * (value_of(digits.substr(0, 2)) * 1h + value_of(digits.substr(2)) * 1min);
  return sign * (value_of(digits) * 1h + value_of(minutes) * 1min);
}

/// Puts colons into the times of `20250330_192456`, `20250330192456` and `2025-03-30_19-24-56`.
std::string with_colons(std::string_view written) {
  std::string text(written);
  std::string shape(written);
  std::ranges::transform(shape, shape.begin(), [](char c) { return is_digit(c) ? '9' : '-'; });
  if (shape == "99999999999999" && text.starts_with("20")) return text.insert(12, ":").insert(10, ":").insert(8, " ");
  if (shape == "999999999999" && text.starts_with("20")) return text.insert(10, ":").insert(8, " ");
  if (shape.starts_with("99999999-999999") && text[8] != '.') return text.insert(13, ":").insert(11, ":");
  if (shape.starts_with("9999-99-99-99-99-99") || shape.starts_with("99-99-9999-99-99-99")) text[13] = text[16] = ':';
  return text;
}

std::optional<Stamp> read_with_time(std::string_view text, std::size_t colon) {
  std::size_t start = colon;
  while (start > 0 && is_digit(text[start - 1])) --start;
  std::string_view rest = text.substr(colon + 1);
  const std::string_view hours = text.substr(start, colon - start);
  const std::string_view minutes = take_while<is_digit>(rest);
  const std::string_view seconds = take_one_of(rest, ":") ? take_while<is_digit>(rest) : ""sv;
  const std::string_view fraction = (take_one_of(rest, ".,") ? take_while<is_digit>(rest) : ""sv).substr(0, 9);
  if (hours.empty() || hours.size() > 5 || minutes.size() != 2 || value_of(minutes) > 59 || value_of(seconds) > 60)
    return std::nullopt;
  Seconds within_hour = value_of(minutes) * 1min + value_of(seconds) * 1s + take_zone(rest);
  double scale = 1;
  for (std::size_t i = 0; i < fraction.size(); ++i) scale *= 10;
  within_hour += Seconds(value_of(fraction) / scale);

  DateParts parts;
  if (!parts.add(text.substr(0, start)) || !parts.add(rest)) return std::nullopt;
  int hour = value_of(hours);
  if (parts.is_afternoon) hour = hour % 12 + (*parts.is_afternoon ? 12 : 0);
  Stamp stamp{.time = hour * 1h + within_hour, .lacks_seconds = seconds.empty()};
  if (parts.named_month == 0 && parts.count <= 1) {
    // Two parts alone may be hours and minutes, or minutes and seconds.
    if (seconds.empty() && !parts.is_afternoon) return std::nullopt;
    stamp.time = hour * 1h + within_hour + value_of(parts.numbers[0]) * 24h;
    return stamp;
  }
  return hour < 24 && set_date(stamp, parts) ? std::optional(stamp) : std::nullopt;
}

/// nvidia-smi's `2025/03/30 19:24:56.821` and its like in ISO 8601, in a fifth of the time that any spelling takes.
std::optional<Stamp> read_usual_stamp(std::string_view text) {
  constexpr std::string_view shape = "9999/99/99 99:99:99.999";
  if (text.size() != shape.size() && text.size() != shape.find('.')) return std::nullopt;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_iso = (shape[i] == '/' && text[i] == '-') || (shape[i] == ' ' && text[i] == 'T');
    if (shape[i] == '9' ? !is_digit(text[i]) : text[i] != shape[i] && !is_iso) return std::nullopt;
  }
  const auto pair_at = [&](std::size_t at) { return value_of(text.substr(at, 2)); };
  const auto day = civil(text.substr(0, 4), pair_at(5), pair_at(8));
  if (!day || pair_at(11) > 23 || pair_at(14) > 59 || pair_at(17) > 60) return std::nullopt;
  const int thousandths = text.size() == shape.size() ? value_of(text.substr(20)) : 0;
  return Stamp{day, day, pair_at(11) * 1h + pair_at(14) * 1min + pair_at(17) * 1s + thousandths * 1ms};
}

}  // namespace

std::optional<Stamp> read_stamp(std::string_view text) {
  if (const auto usual = read_usual_stamp(text)) return usual;
  if (text.size() > longest_stamp) return std::nullopt;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) return read_with_time(text, colon);
  const std::string spelled = with_colons(text);
  if (const std::size_t colon = spelled.find(':'); colon != std::string::npos) return read_with_time(spelled, colon);
  Stamp stamp;
  DateParts parts;
  const bool is_date = !to_number<double>(text) && parts.add(text) && parts.count >= 2 && set_date(stamp, parts);
  return is_date ? std::optional(stamp) : std::nullopt;
}

}  // namespace oomcast::logs
