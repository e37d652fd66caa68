#include "analyzer/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace oomcast::analyzer {

Pipeline::Pipeline(const forecast::Options& options)
    : tracker_(options),
      curve_store_(std::make_shared<CurveStore>(options.is_compact ? CurveStore::compact : CurveStore::Detail())) {
  if (!options.candidate) return;
  forecast::Options shadowed = options;
  shadowed.model = options.candidate;
  if (options.engine == forecast::EngineChoice::rules) shadowed.engine = forecast::EngineChoice::automatic;
  const bool has_model = options.model && options.engine != forecast::EngineChoice::rules;
  shadow_ = {forecast::Tracker(shadowed),
             {.active = has_model ? options.model->id : std::string(name_of(Engine::rules)),
              .candidate = options.candidate->id}};
}

std::vector<Pipeline::Raised> Pipeline::take(const Observation& observation) {
  for (const SeriesId& name : observation.ended) end(name);
  for (const Gauge& gauge : observation.gauges) {
    GaugeSummary& summary = gauges_[{gauge.subject, gauge.name}];
    summary = {gauge, std::max(summary.peak, gauge.value)};
    curve_store_->add(gauge, {observation.time, Bytes(gauge.value), Bytes(gauge.value)});
  }
  for (const ProcessUsage& process : observation.processes)
    curve_store_->add(process, {observation.time, process.used, process.used});
  std::vector<Raised> raised;
  for (const Reading& reading : observation.readings) {
    if (auto alert = take(reading.series.id.kind() == Kind::gpu ? with_activity(reading) : reading))
      raised.push_back({reading.series, std::move(*alert)});
  }
  note_processes(observation.processes);
  const auto note = [&](const std::string& notice) {
    if (std::ranges::count(notices_, notice) == 0) notices_.push_back(notice);
  };
  for (const Event& event : observation.events) {
    // Those that say how a job ended come last, and so have room of their own.
    const bool may_be_the_end = event.is_fatal_oom() || event.kind == EventKind::stopped;
    if (events_.size() < (may_be_the_end ? 2 : 1) * most_events) {
      events_.push_back(event);
    } else {
      note(
          fmt::format("the report lists only the first {} events, and those that may have ended the job", most_events));
    }
  }
  for (const std::string& notice : observation.notices) note(notice);
  return raised;
}

std::optional<Alert> Pipeline::take(const Reading& reading) {
  const auto& [series, sample] = reading;
  curve_store_->add(reading);
  if (shadow_) {
    if (const auto alert = shadow_->tracker.observe(series, sample))
      shadow_->said.alerts.push_back({series.id, alert->time, alert->level, alert->forecast});
  }
  return tracker_.observe(series, sample);
}

void Pipeline::end(const SeriesId& name) {
  if (shadow_) shadow_->tracker.end(name);
  const auto forgotten = tracker_.end(name);
  if (!forgotten) return;
  curve_store_->forget(*forgotten);
  std::erase_if(gauges_, [&](const auto& entry) { return entry.first.first == *forgotten; });
}

void Pipeline::forget(const SeriesId& name) {
  tracker_.forget(name);
  curve_store_->forget(name);
}

Reading Pipeline::with_activity(Reading reading) const {
  const SeriesId& name = reading.series.id;
  for (auto gauge = gauges_.lower_bound({name, ""}); gauge != gauges_.end() && gauge->first.first == name; ++gauge)
    reading.sample.activity.note(gauge->first.second, gauge->second.last.value);
  return reading;
}

void Pipeline::note_processes(const std::vector<ProcessUsage>& processes) {
  const auto known_count = std::ssize(processes_);
  for (const ProcessUsage& process : processes) {
    const auto known_end = processes_.begin() + known_count;
    const auto known = std::find_if(processes_.begin(), known_end, [&](const ProcessSummary& summary) {
      return summary.last.pid == process.pid && summary.last.start_ticks == process.start_ticks;
    });
    if (known == known_end) {
      processes_.push_back({process, process.used});
    } else {
      *known = {process, std::max(known->peak, process.used)};
    }
  }
  std::ranges::sort(processes_, std::greater(), &ProcessSummary::peak);
  processes_.resize(std::min(processes_.size(), most_processes));
}

Report Pipeline::report_with(std::vector<Resource> resources) const {
  Report report{.resources = std::move(resources), .events = events_, .processes = processes_, .notices = notices_};
  for (const auto& [key, gauge] : gauges_) report.gauges.push_back(gauge);
  if (shadow_) report.shadow = shadow_->said;
  report.curve_store = curve_store_;
  return report;
}

std::optional<Growth> growth_of(const SeriesId& resource, std::span<const Leak> leaks) {
  const auto of_series = [&](const SeriesId& name) {
    const auto leak = std::ranges::find_if(leaks, [&](const Leak& each) { return each.series.id == name; });
    return leak != leaks.end() ? std::optional(leak->growth) : std::nullopt;
  };
  if (const auto growth = of_series(resource); growth || resource != host_memory) return growth;
  const auto in_dev_shm = of_series({SeriesType::shm});
  return in_dev_shm ? in_dev_shm : of_series({SeriesType::address_space});
}

}  // namespace oomcast::analyzer
