#include "logs/values/timestamps.hpp"

// GCC 12 wrongly finds an uninitialised variable in the library's code for seconds, which is never used here.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <vector>

#include "base/text.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t longest_timestamp = 64;

/// A date in the notation of `date::from_stream`, once `DateFields` has reduced it to its fields.
struct DateFormat {
  std::string_view day_first;
  std::string_view month_first;  ///< Empty if day and month cannot be swapped.
};

/// No date fits more than one of these.
constexpr auto date_formats = std::to_array<DateFormat>({
    {"%Y %m %d"},              // 2025-03-30, 20250330, 2025年3月30日
    {"%d %m %Y", "%m %d %Y"},  // 30.03.2025, 3/30/2025
    {"%d %m %y", "%m %d %y"},  // 3/30/25
    {"%d %m", "%m %d"},        // 03/30 19:24:56
    {"%b %d %Y"},              // Sun Mar 30 19:24:56 2025, 30-Mar-2025
    {"%b %d %y"},              // 30-Mar-25
    {"%b %Y %d"},              // 2025-Mar-30
    {"%b %d"},                 // Mar 30 19:24:56, as syslog writes it
});

template <bool (*Belongs)(char)>
std::string_view take_while(std::string_view& text) {
  std::size_t length = 0;
  while (length < text.size() && Belongs(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

bool take_char(std::string_view& text, char mark) {
  const bool is_there = text.starts_with(mark);
  if (is_there) text.remove_prefix(1);
  return is_there;
}

/// The value of the first nine digits, which cannot overflow.
int value_of(std::string_view digits) {
  int value = 0;
  for (const char digit : digits.substr(0, 9)) value = 10 * value + (digit - '0');
  return value;
}

/// The fields of a date, with the month's name first and without punctuation, weekdays or time zones. Logs vary those
/// in too many ways for a table of whole formats.
struct DateFields {
  std::string_view month_name;
  std::vector<std::string_view> numbers;
  bool has_points = false;  ///< The countries that write 01.02.2025 put the day first.
  std::optional<bool> is_afternoon;

  /// Returns false if `text` has something that no date has.
  bool add(std::string_view text) {
    while (!text.empty()) {
      if (is_digit(text.front())) {
        if (!add_number(take_while<is_digit>(text))) return false;
      } else if (const auto word = take_while<is_letter>(text); !word.empty()) {
        if (!add_word(word)) return false;
      } else {
        // What could not be decoded may have been the word for morning or afternoon.
        if (text.starts_with(replacement_character)) return false;
        if (text.starts_with("上午") || text.starts_with("下午")) is_afternoon = text.starts_with("下午");
        has_points = has_points || (text.front() == '.' && numbers.size() == 1);
        text.remove_prefix(1);
      }
    }
    return true;
  }

  bool add_number(std::string_view digits) {
    if (digits.size() == 8 && numbers.empty()) {
      numbers = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6)};
      return true;
    }
    numbers.push_back(digits);
    return digits.size() <= 4;
  }

  bool add_word(std::string_view written) {
    constexpr std::string_view months =
        " january february march april may june july august september october november december";
    constexpr std::string_view ignored =
        " t z st nd rd th at day days monday tuesday wednesday thursday friday saturday sunday";
    const std::string word = " " + lowercase(written);
    if (word == " am" || word == " pm") {
      is_afternoon = word == " pm";
    } else if (written.size() >= 3 && contains(months, word)) {
      month_name = written.substr(0, 3);  // The library does not know `Sept`.
    } else {
      const bool is_zone = written.size() <= 4 && std::ranges::all_of(written, [](char c) { return c <= 'Z'; });
      return is_zone || contains(ignored, word);
    }
    return true;
  }

  /// The library would take a year of any length, and so a version number such as 1.2.3 for a date.
  [[nodiscard]] bool fits(const DateFormat& format) const {
    std::string_view rest = format.day_first;
    if (rest.starts_with("%b") == month_name.empty()) return false;
    if (!month_name.empty()) next_word(rest);
    const auto fits_next = [&](std::string_view number) {
      const std::string_view field = next_word(rest);
      if (field == "%Y" || field == "%y") return number.size() == (field == "%Y" ? 4 : 2);
      return !field.empty() && number.size() <= 2;
    };
    return std::ranges::all_of(numbers, fits_next) && rest.empty();
  }

  [[nodiscard]] std::optional<std::chrono::sys_days> parse(std::string_view format) const {
    std::string text(month_name);
    for (const std::string_view number : numbers) text.append(text.empty() ? "" : " ").append(number);
    std::string full_format(format);
    if (!contains(format, "%Y")) {
      // A year of two digits is in this century. A date without a year goes into a leap year, which has every day.
      const bool has_year = contains(format, "%y");
      full_format += has_year ? " %C" : " %Y";
      text += has_year ? " 20" : " 2024";
    }
    std::istringstream stream(text);
    date::sys_days day;
    if (!date::from_stream(stream, full_format.c_str(), day)) return std::nullopt;
    return day;
  }
};

/// Removes `+02:00` or `GMT-0700` from the front of `text`, and returns what to add to get UTC.
Seconds take_zone_offset(std::string_view& text) {
  std::string_view rest = trim(text);
  if (rest.starts_with("UTC") || rest.starts_with("GMT")) rest.remove_prefix(3);
  const int sign = rest.starts_with('+') ? -1 : 1;
  if (!take_char(rest, '+') && !take_char(rest, '-')) return 0s;
  const std::string_view digits = take_while<is_digit>(rest);
  const std::string_view minutes = take_char(rest, ':') ? take_while<is_digit>(rest) : "";
  text = rest;
  if (digits.size() == 4) return sign * (value_of(digits.substr(0, 2)) * 1h + value_of(digits.substr(2)) * 1min);
  return sign * (value_of(digits) * 1h + value_of(minutes) * 1min);
}

/// Removes `.821` or `,821` from the front of `text`.
Seconds take_fraction(std::string_view& text) {
  if (!take_char(text, '.') && !take_char(text, ',')) return 0s;
  const std::string_view digits = take_while<is_digit>(text).substr(0, 9);
  double scale = 1;
  for (std::size_t i = 0; i < digits.size(); ++i) scale *= 10;
  return Seconds(value_of(digits) / scale);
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

}  // namespace

std::optional<Timestamp> TimestampParser::parse(std::string_view text) {
  if (text.size() > longest_timestamp) return std::nullopt;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) return parse_with_time(text, colon);
  const std::string spelled = with_colons(text);
  if (const std::size_t colon = spelled.find(':'); colon != std::string::npos) return parse_with_time(spelled, colon);
  const auto part = to_number<double>(text) ? std::nullopt : parse_date(text, "", false);
  return part ? std::optional(part->date) : std::nullopt;
}

std::optional<Timestamp> TimestampParser::parse_with_time(std::string_view text, std::size_t colon) {
  std::size_t start = colon;
  while (start > 0 && is_digit(text[start - 1])) --start;
  std::string_view rest = text.substr(colon + 1);
  const std::string_view hours = text.substr(start, colon - start);
  const std::string_view minutes = take_while<is_digit>(rest);
  const std::string_view seconds = take_char(rest, ':') ? take_while<is_digit>(rest) : "";
  if (hours.empty() || hours.size() > 5 || minutes.size() != 2 || value_of(minutes) > 59 || value_of(seconds) > 60)
    return std::nullopt;
  Seconds within_hour = value_of(minutes) * 1min + value_of(seconds) * 1s + take_fraction(rest);
  within_hour += take_zone_offset(rest);

  if (const std::string_view before = text.substr(0, start); before != before_ || rest != after_) {
    date_part_ = parse_date(before, rest, true);
    before_ = before;
    after_ = rest;
  }
  if (!date_part_) return std::nullopt;
  const DatePart& part = *date_part_;
  const Timestamp& day = part.date;
  int hour = value_of(hours);
  if (part.is_afternoon) hour = hour % 12 + (*part.is_afternoon ? 12 : 0);
  // `12:30` alone may be hours and minutes, or minutes and seconds.
  if (day.has_date() ? hour >= 24 : seconds.empty() && !part.is_afternoon) return std::nullopt;
  return Timestamp{day.day_first, day.month_first, part.elapsed + hour * 1h + within_hour, seconds.empty()};
}

std::optional<TimestampParser::DatePart> TimestampParser::parse_date(std::string_view before, std::string_view after,
                                                                     bool has_time) {
  DateFields fields;
  if (!fields.add(before) || !fields.add(after)) return std::nullopt;
  const std::size_t count = fields.numbers.size() + (fields.month_name.empty() ? 0 : 1);
  // Without a time, `3/30` may be a ratio and `May 5` may be prose.
  if (!has_time && count < 3) return std::nullopt;
  DatePart part{.is_afternoon = fields.is_afternoon};
  if (fields.month_name.empty() && count <= 1) {
    part.elapsed = std::chrono::days(count == 0 ? 0 : value_of(fields.numbers.front()));
    return part;
  }
  // A spreadsheet may rewrite only some of a column's dates, so the column's format can stop fitting.
  if (!fields.fits(date_formats.at(format_))) {
    const auto* const found = std::ranges::find_if(date_formats, [&](const auto& each) { return fields.fits(each); });
    if (found == date_formats.end()) return std::nullopt;
    format_ = static_cast<std::size_t>(found - date_formats.begin());
  }
  const DateFormat& format = date_formats.at(format_);
  const bool can_swap = !format.month_first.empty() && (!fields.has_points || count != 3);
  part.date.day_first = fields.parse(format.day_first);
  part.date.month_first = can_swap ? fields.parse(format.month_first) : part.date.day_first;
  return part.date.has_date() ? std::optional(part) : std::nullopt;
}

std::optional<Seconds> TimestampReader::read(std::string_view text, std::int64_t line) {
  const auto stamp = parser_.parse(text);
  if (!stamp) return std::nullopt;
  const Seconds time = stamp->time.value_or(0s);
  if (!stamp->has_date()) {
    // An elapsed time that starts again also goes back, but seldom by most of a day.
    if (last_time_ - time > 18h && last_time_ < 24h) ++midnights_;
    last_time_ = time;
    return date::sys_days(date::year(2000) / 1 / 1).time_since_epoch() + midnights_ + time;
  }
  if (const auto day = day_of(*stamp, line)) return day->time_since_epoch() + time;
  throw remarks_->error(line, fmt::format("cannot tell the day from the month in {}; pass --date-order dmy or "
                                          "--date-order mdy",
                                          excerpt(text)));
}

TimestampReader TimestampReader::quiet_copy() const {
  TimestampReader copy = *this;
  copy.is_quiet_ = true;
  return copy;
}

/// Only differences of time matter, so the order can stay unknown until the two readings give different differences.
std::optional<std::chrono::sys_days> TimestampReader::day_of(const Timestamp& stamp, std::int64_t line) {
  const auto& day_first = stamp.day_first;
  const auto& month_first = stamp.month_first;
  if (!day_first || !month_first) {
    if (!order_) order_ = day_first ? DateOrder::dmy : DateOrder::mdy;
  } else if (!order_ && (!first_ || day_first == first_->day_first)) {
    first_ = {*day_first, *month_first};
    return day_first;
  } else if (!order_ && first_) {
    const auto passed_if_dmy = *day_first - first_->day_first;
    const auto passed_if_mdy = *month_first - first_->month_first;
    if (passed_if_dmy == passed_if_mdy) return day_first;
    if (passed_if_dmy != 24h && passed_if_mdy != 24h) return std::nullopt;
    const DateOrder assumed = passed_if_dmy == 24h ? DateOrder::dmy : DateOrder::mdy;
    order_ = assumed;
    if (!is_quiet_) {
      remarks_->note(
          fmt::format("dates were read as {}, since line {} is then the next day; pass --date-order to override",
                      name_of(assumed), line));
    }
  }
  if (order_ == DateOrder::dmy) return day_first;
  if (!month_first || !first_) return month_first;
  return first_->day_first + (*month_first - first_->month_first);
}

Seconds from_count(double count, Seconds unit) {
  if (unit != 1s) return count * unit;
  // In seconds this is the year 5138, and in milliseconds 1973.
  constexpr double too_many_seconds = 1e11;
  for (int i = 0; i < 3 && count > too_many_seconds; ++i) count /= 1000;
  return Seconds(count);
}

}  // namespace oomcast::logs
