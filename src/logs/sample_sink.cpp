#include "logs/sample_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

/// No job runs for three years, so a larger timestamp is a date.
constexpr Seconds earliest_date{1e8};
/// Two writers of one file are out of order by this much at most.
constexpr Seconds jitter = 10s;
/// A clock is corrected by this much at most. The end of summer time sets it back by an hour, give or take this.
constexpr Seconds clock_slack = 5min;
/// With fewer samples, a time near the start is more likely a row out of order than a new run.
constexpr std::int64_t samples_of_shortest_run = 3;

/// This many samples are held back, to see whether the file is in order and which kinds of memory it has.
constexpr std::size_t samples_ahead = 4096;
constexpr std::size_t longest_label = 120;
/// No log is about a time further than this from 1970.
constexpr Seconds furthest_stamp{1e13};
/// A restarted logger is taken to watch a new job only if it paused for longer than both of these.
constexpr Seconds shortest_pause = 10min;
constexpr double periods_in_pause = 5;

}  // namespace

RunClock::SeriesClock& RunClock::advance(std::size_t series, Seconds stamp) {
  if (clocks_.size() <= series) clocks_.resize(series + 1);
  const Seconds origin = origin_ ? *origin_ : origin_.emplace(stamp >= earliest_date && !keeps_stamps_ ? stamp : 0s);
  SeriesClock& clock = clocks_[series];
  // A date's distance from 1970 leaves rounding errors in the microseconds.
  clock.now = clock.set_back + (origin == 0s ? stamp : Seconds(std::round((stamp - origin).count() * 1000) / 1000));
  if (clock.samples++ == 0) clock.first = clock.latest = clock.now;
  return clock;
}

RunClock::Position RunClock::place(std::size_t series, Seconds stamp) {
  SeriesClock& clock = advance(series, stamp);
  const Seconds time = clock.now;
  const bool is_date = stamp >= earliest_date;
  const Seconds back = clock.latest - time;
  if (back <= 1ms) return {clock.latest = std::max(clock.latest, time)};
  const bool is_summer_time = is_date && std::chrono::abs(back - 1h) < clock_slack && time != clock.first;
  // The time has fallen back into the first quarter of the run.
  const bool starts_over = clock.samples > samples_of_shortest_run && back > 3 * (time - clock.first);
  if (!is_summer_time && (starts_over || back > clock_slack)) {
    restart();
    return {.time = advance(series, stamp).latest, .opens_run = true};
  }
  if (back > jitter && is_date) clock.set_back += is_summer_time ? std::max<Seconds>(back, 1h) : back;
  if (is_summer_time) clock.latest += std::max<Seconds>(1h - back, 0s);
  return {.time = clock.latest, .went_back = true};
}

bool RunClock::restart() {
  clocks_.clear();
  return std::exchange(origin_, std::nullopt).has_value();
}

SampleSink::SampleSink(std::shared_ptr<const InputStatus> input, const LogOptions& options,
                       const ReadingHandler& handler)
    : input_(std::move(input)), options_(options), handler_(handler), remarks_(input_->name) {}

std::size_t SampleSink::declare(Series series) {
  const auto [place, is_new] = by_id_.try_emplace(series.id, entries_.size());
  if (is_new) entries_.push_back({std::move(series)});
  if (entries_.size() > most_series) throw too_many_series();
  return place->second;
}

UserError SampleSink::too_many_series() const {
  return remarks_.error(fmt::format(
      "has more than {} series, counting each GPU, process and run; cut it down to those of interest", most_series));
}

void SampleSink::add(const RawSample& raw) {
  if (!(std::chrono::abs(raw.stamp) <= furthest_stamp)) {
    remarks_.reject_row(raw.line, fmt::format("{} s is not a time", raw.stamp.count()));
  } else if (std::isnan(raw.used) || raw.used < 0 || raw.used > (raw.is_percent ? 100 : largest_size.count())) {
    remarks_.reject_row(raw.line, fmt::format("{} {} is not a size", raw.used, raw.is_percent ? "percent" : "bytes"));
  } else if (stage_ == Stage::streaming) {
    emit(raw);
  } else {
    held_.push_back(raw);
    if (stage_ == Stage::checking_order && held_.size() == samples_ahead) decide();
    if (held_.size() > most_sorted_samples) {
      throw remarks_.error(
          fmt::format("is not in order of time, and has more than {} samples; sort its rows", most_sorted_samples));
    }
  }
}

void SampleSink::decide() {
  limited_kind_ = choose_limited_kind();
  stage_ = is_out_of_order() ? Stage::sorting : Stage::streaming;
  if (stage_ == Stage::streaming) release();
}

/// The time goes back once for each appended run. In a file that is newest first, or sorted by another column, it goes
/// back often: in over a fifth of the steps, or in over a twentieth if that is more often than runs would explain.
bool SampleSink::is_out_of_order() const {
  std::vector<std::optional<Seconds>> latest(entries_.size());
  std::size_t steps = 0;
  std::size_t back = 0;
  for (const RawSample& raw : held_) {
    const auto before = std::exchange(latest[raw.series], raw.stamp);
    if (before && raw.stamp != *before) ++steps;
    if (before && raw.stamp < *before) ++back;
  }
  return back * 5 > steps || (back > 8 && back * 20 > steps);
}

Kind SampleSink::choose_limited_kind() {
  const auto any = [&](Kind kind, auto test) {
    return std::ranges::any_of(
        held_, [&](const RawSample& raw) { return entries_[raw.series].series.id.kind() == kind && test(raw); });
  };
  const bool has_gpu = any(Kind::gpu, [](const RawSample&) { return true; });
  const bool has_host = any(Kind::host, [](const RawSample&) { return true; });
  if (has_gpu != has_host) {
    const Kind only = has_gpu ? Kind::gpu : Kind::host;
    if (options_.kind.value_or(only) == only) return only;
    throw remarks_.error(fmt::format("measures only {}; leave out --kind", has_gpu ? "GPUs" : "host memory"));
  }
  if (options_.kind) return *options_.kind;
  const Kind kind = any(Kind::gpu, [](const RawSample& raw) { return !raw.limit; }) ? Kind::gpu : Kind::host;
  if (options_.limit) {
    remarks_.note(kind == Kind::gpu ? "--limit was applied to the GPUs; pass --kind host to apply it to host memory"
                                    : "--limit was applied to host memory; pass --kind gpu to apply it to the GPUs");
  }
  return kind;
}

void SampleSink::release() {
  for (; !held_.empty(); held_.pop_front()) emit(held_.front());
}

bool SampleSink::follows_pause(Seconds stamp) {
  const Seconds gap = stamp - std::exchange(last_stamp_, stamp).value_or(stamp);
  const Seconds longest_before = std::exchange(longest_gap_, std::max(longest_gap_, gap));
  return gap > std::max(shortest_pause, periods_in_pause * longest_before);
}

void SampleSink::emit(const RawSample& raw) {
  Entry& entry = entries_[raw.series];
  const auto limit = options_.limit && entry.series.id.kind() == limited_kind_ ? options_.limit : raw.limit;
  if (raw.is_percent && !limit) {
    entry.lacks_size = true;
    return;
  }
  const bool is_late = follows_pause(raw.stamp);
  const bool is_marked = (raw.opens_run || (raw.may_open_run && is_late)) && clock_.restart();
  if (is_marked) longest_gap_ = 0s;
  const RunClock::Position position = clock_.place(raw.series, raw.stamp);
  if ((is_marked || position.opens_run) && ++run_ == 2) second_run_line_ = raw.line;
  if (position.went_back && !std::exchange(has_gone_back_, true))
    remarks_.note(fmt::format("the clock was set back at line {}; the time continues from the row before", raw.line));
  if (std::exchange(entry.run, run_) != run_) {
    if (++series_emitted_ > most_series) throw too_many_series();
    entry.reading.series = entry.series;
    if (run_ > 1) entry.reading.series = qualified(entry.series, fmt::format("run {}", run_));
  }
  Sample& sample = entry.reading.sample;
  sample.time = position.time;
  sample.used = raw.is_percent ? limit.value_or(Bytes()) * (raw.used / 100) : Bytes(raw.used);
  sample.limit = limit && *limit > Bytes() && *limit <= largest_size ? limit : std::nullopt;
  sample.activity = raw.activity;
  handler_(entry.reading, input_->progress);
}

std::vector<std::string> SampleSink::finish() {
  if (stage_ == Stage::checking_order) decide();
  if (stage_ == Stage::sorting) {
    if (held_.front().stamp > held_.back().stamp) std::ranges::reverse(held_);
    std::ranges::stable_sort(held_, {}, &RawSample::stamp);
    release();
    remarks_.note("the rows were not in order of time, and were sorted");
  }
  if (const auto entry =
          std::ranges::find_if(entries_, [](const Entry& each) { return each.lacks_size && each.run == 0; });
      entry != entries_.end()) {
    const bool is_gpu = entry->series.id.kind() == Kind::gpu;
    const std::string advice = fmt::format("gives {} memory only in percent; give the total size, as in --limit {}",
                                           is_gpu ? "GPU" : "host", is_gpu ? "24GiB" : "64GiB");
    if (series_emitted_ == 0) throw remarks_.error(advice + remarks_.omissions());
    remarks_.note(fmt::format("the file also {} --kind {}", advice, name_of(entry->series.id.kind())));
  }
  if (series_emitted_ == 0) throw remarks_.no_samples();
  if (run_ > 1) {
    remarks_.note(
        fmt::format("the file holds {} runs, the second from line {}; each is judged alone", run_, second_run_line_));
  }
  if (input_->is_cut_archive) remarks_.note("the gzip ends early; all that it holds was read");
  if (input_->encoding_problem) remarks_.note(*input_->encoding_problem);
  return remarks_.notices();
}

bool SampleSink::is_garbled(std::string_view text) const {
  return input_->encoding_problem && contains(text, replacement_character);
}

std::string as_label(std::string_view text) { return shortened(printable(text), longest_label); }

void add_qualifier(std::string& qualifiers, std::string_view part) {
  qualifiers.append(qualifiers.empty() ? "" : ", ").append(part);
}

Series qualified(Series series, std::string_view qualifier) {
  if (!qualifier.empty()) add_qualifier(series.id.qualifier, as_label(qualifier));
  return series;
}

}  // namespace oomcast::logs
