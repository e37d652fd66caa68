#include "logs/feed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

/// How many points are looked at before any is handed on.
constexpr std::size_t points_ahead = 4096;
constexpr std::size_t longest_qualifier = 120;
/// No log is about a time further than this from 1970.
constexpr Seconds furthest_stamp{1e13};
/// A logger that is started anew sooner than both of these is taken to watch the same job still.
constexpr Seconds shortest_pause = 10min;
constexpr double periods_in_pause = 5;

}  // namespace

Feed::Feed(std::shared_ptr<const Origin> origin, const LogOptions& options, const Take& take)
    : origin_(std::move(origin)), options_(options), take_(take), remarks_(origin_->name) {}

std::size_t Feed::declare(Series series) {
  const auto [place, is_new] = by_id_.try_emplace(series.id, entries_.size());
  if (is_new) entries_.push_back({std::move(series)});
  if (entries_.size() > most_series) throw too_many_series();
  return place->second;
}

UserError Feed::too_many_series() const {
  return remarks_.error(fmt::format(
      "has more than {} series, counting each GPU, process and run; cut it down to those of interest", most_series));
}

void Feed::add(const Point& point) {
  if (!(std::chrono::abs(point.stamp) <= furthest_stamp)) {
    remarks_.reject_row(point.line, fmt::format("{} s is not a time", point.stamp.count()));
  } else if (std::isnan(point.used) || point.used < 0 || point.used > (point.is_percent ? 100 : largest_size.count())) {
    remarks_.reject_row(point.line,
                        fmt::format("{} {} is not a size", point.used, point.is_percent ? "percent" : "bytes"));
  } else if (stage_ == Stage::streaming) {
    hand_on(point);
  } else {
    held_.push_back(point);
    if (stage_ == Stage::looking && held_.size() == points_ahead) decide();
    if (held_.size() > most_sorted_points) {
      throw remarks_.error(
          fmt::format("is not in order of time, and has more than {} samples; sort its rows", most_sorted_points));
    }
  }
}

void Feed::decide() {
  limited_kind_ = choose_limited_kind();
  stage_ = is_out_of_order() ? Stage::sorting : Stage::streaming;
  if (stage_ == Stage::streaming) release();
}

/// Appended runs go back once each. A file that is newest first, or sorted by something else, does so all the time.
bool Feed::is_out_of_order() const {
  std::vector<std::optional<Seconds>> latest(entries_.size());
  std::size_t steps = 0;
  std::size_t back = 0;
  for (const Point& point : held_) {
    const auto before = std::exchange(latest[point.series], point.stamp);
    if (before && point.stamp != *before) ++steps;
    if (before && point.stamp < *before) ++back;
  }
  return back * 5 > steps || (back > 8 && back * 20 > steps);
}

Kind Feed::choose_limited_kind() {
  const auto any = [&](Kind kind, auto test) {
    return std::ranges::any_of(
        held_, [&](const Point& point) { return entries_[point.series].series.id.kind() == kind && test(point); });
  };
  const bool has_gpu = any(Kind::gpu, [](const Point&) { return true; });
  const bool has_host = any(Kind::host, [](const Point&) { return true; });
  if (has_gpu != has_host) {
    const Kind only = has_gpu ? Kind::gpu : Kind::host;
    if (options_.kind.value_or(only) == only) return only;
    throw remarks_.error(fmt::format("measures {}; leave out --kind", has_gpu ? "GPUs" : "host memory"));
  }
  if (options_.kind) return *options_.kind;
  const Kind kind = any(Kind::gpu, [](const Point& point) { return !point.limit; }) ? Kind::gpu : Kind::host;
  if (options_.limit) {
    remarks_.note(kind == Kind::gpu ? "--limit was applied to the GPUs; with --kind host it is for host memory"
                                    : "--limit was applied to host memory; with --kind gpu it is for the GPUs");
  }
  return kind;
}

void Feed::release() {
  for (; !held_.empty(); held_.pop_front()) hand_on(held_.front());
}

bool Feed::follows_pause(Seconds stamp) {
  const Seconds gap = stamp - std::exchange(last_stamp_, stamp).value_or(stamp);
  const Seconds longest_before = std::exchange(longest_gap_, std::max(longest_gap_, gap));
  return gap > std::max(shortest_pause, periods_in_pause * longest_before);
}

void Feed::hand_on(const Point& point) {
  Entry& entry = entries_[point.series];
  const auto limit = options_.limit && entry.series.id.kind() == limited_kind_ ? options_.limit : point.limit;
  if (point.is_percent && !limit) {
    entry.lacks_size = true;
    return;
  }
  const bool is_late = follows_pause(point.stamp);
  const bool is_marked = (point.opens_run || (point.may_open_run && is_late)) && clock_.restart();
  if (is_marked) longest_gap_ = 0s;
  const RunClock::Tick tick = clock_.tick(point.series, point.stamp);
  if ((is_marked || tick.opens_run) && ++run_ == 2) second_run_line_ = point.line;
  if (tick.went_back && !std::exchange(has_gone_back_, true))
    remarks_.note(fmt::format("the clock was set back at line {}; time was counted on from there", point.line));
  if (std::exchange(entry.run, run_) != run_) {
    if (++series_handed_on_ > most_series) throw too_many_series();
    entry.reading.series = entry.series;
    if (run_ > 1) entry.reading.series = qualified(entry.series, fmt::format("run {}", run_));
  }
  Sample& sample = entry.reading.sample;
  sample.time = tick.time;
  sample.used = point.is_percent ? limit.value_or(Bytes()) * (point.used / 100) : Bytes(point.used);
  sample.limit = limit && *limit > Bytes() && *limit <= largest_size ? limit : std::nullopt;
  sample.activity = point.activity;
  take_(entry.reading, origin_->progress());
}

std::vector<std::string> Feed::finish() {
  if (stage_ == Stage::looking) decide();
  if (stage_ == Stage::sorting) {
    if (held_.front().stamp > held_.back().stamp) std::ranges::reverse(held_);
    std::ranges::stable_sort(held_, {}, &Point::stamp);
    release();
    remarks_.note("the rows were not in order of time, and were sorted");
  }
  if (const auto entry =
          std::ranges::find_if(entries_, [](const Entry& each) { return each.lacks_size && each.run == 0; });
      entry != entries_.end()) {
    const bool is_gpu = entry->series.id.kind() == Kind::gpu;
    const std::string advice =
        fmt::format("gives {} memory in percent only; say of what with --limit, as in --limit {}",
                    is_gpu ? "GPU" : "host", is_gpu ? "24GiB" : "64GiB");
    if (series_handed_on_ == 0) throw remarks_.error(advice + remarks_.omissions());
    remarks_.note(fmt::format("the file also {} --kind {}", advice, name_of(entry->series.id.kind())));
  }
  if (series_handed_on_ == 0) throw remarks_.no_samples();
  if (run_ > 1) {
    remarks_.note(
        fmt::format("the file holds {} runs, the second from line {}; each is judged alone", run_, second_run_line_));
  }
  if (origin_->is_cut_archive) remarks_.note("the gzip ends early; all that it holds was read");
  return remarks_.notices();
}

Series qualified(Series series, std::string_view qualifier) {
  std::string& all = series.id.qualifier;
  if (!qualifier.empty()) all += (all.empty() ? "" : ", ") + shortened(printable(qualifier), longest_qualifier);
  return series;
}

}  // namespace oomcast::logs
