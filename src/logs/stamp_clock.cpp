#include "logs/stamp_clock.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace oomcast::logs {

std::optional<Seconds> StampClock::read(std::string_view text, std::int64_t line) {
  const auto stamp = read_stamp(text);
  if (!stamp) return std::nullopt;
  const auto time = calendar_.place(*stamp);
  if (!time) {
    throw remarks_->error(line, fmt::format("in {} it is unclear which is the day and which the month; say so with "
                                            "--date-order dmy or --date-order mdy",
                                            excerpt(text)));
  }
  if (const auto order = calendar_.presumed_order(); order && !std::exchange(has_noted_, true)) {
    remarks_->note(fmt::format("dates were read as {}, since line {} is then the next day; --date-order says otherwise",
                               name_of(*order), line));
  }
  return time;
}

}  // namespace oomcast::logs
