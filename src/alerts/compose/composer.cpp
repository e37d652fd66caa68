#include "alerts/compose/composer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <ranges>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "collect/proc/ranks.hpp"

namespace oomcast::alerts {
namespace {

/// A job that fails within this time of running out of memory has died of it.
constexpr Seconds blow_aftermath = 1min;

bool is_of_the_hardware(const Event& event) {
  return event.kind == EventKind::gpu_xid || event.kind == EventKind::gpu_ecc || event.kind == EventKind::gpu_lost ||
         event.kind == EventKind::gpu_unresponsive;
}

Level level_in(const AlertContext& situation) {
  return situation.alerts.empty() ? Level::resolved : situation.alerts.front().alert.level;
}

auto pressure_of(const LastAlert& standing) {
  const Alert& alert = standing.alert;
  const auto& left = alert.forecast.time_left;
  return std::tuple(alert.level, left ? -(alert.time + left->expected) : Seconds::min(), alert.time);
}

/// Those of the leading series, or else of the resource that grows fastest.
std::vector<Finding> findings_for(const AlertContext& situation, std::vector<Finding> findings) {
  const bool is_host = situation.kind == Kind::host;
  std::erase_if(findings, [&](const Finding& finding) { return (finding.resource == host_memory) != is_host; });
  if (findings.empty()) return level_in(situation) == Level::resolved ? findings : situation.findings;
  const SeriesId resource = (situation.findings.empty() ? findings : situation.findings).front().resource;
  std::erase_if(findings, [&](const Finding& finding) { return finding.resource != resource; });
  return findings.empty() ? situation.findings : findings;
}

}  // namespace

AlertComposer::AlertComposer(const AlertContext& common, std::string topic) : topic_(std::move(topic)) {
  for (const Kind kind : {Kind::host, Kind::gpu}) situations_.emplace(kind, common).first->second.kind = kind;
}

void AlertComposer::note_start(int pid) {
  for (AlertContext& situation : situations_ | std::views::values) situation.run.pid = pid;
}

AlertUpdate AlertComposer::tell(const Series& series, const Alert& alert, std::vector<Finding> findings,
                                const std::optional<Event>& rescue) {
  AlertContext& situation = situations_.at(series.id.kind());
  auto& alerts = situation.alerts;
  std::erase_if(alerts, [&](const LastAlert& standing) { return standing.series.id == series.id; });
  alerts.push_back({series, alert});
  std::ranges::sort(alerts, std::greater(), pressure_of);
  if (alerts.front().series.id == series.id) situation.findings = std::move(findings);
  if (rescue) situation.rescue = rescue->detail;
  if (level_in(situation) < Level::warning) situation.rescue.clear();
  if (level_in(situation) == Level::resolved) situation.findings.clear();

  AlertUpdate news = news_of(AlertUpdate::Kind::forecast, forecast_message(situation));
  news.will = lost_message(situation);
  return news;
}

AlertUpdate AlertComposer::tell(const Event& event) {
  Kind kind = event.kind == EventKind::oom_kill ? Kind::host : Kind::gpu;
  if (event.is_our_doing() && level_in(situations_.at(Kind::host)) >= level_in(situations_.at(Kind::gpu)))
    kind = Kind::host;
  if (event.is_fatal_oom()) blows_[kind] = event;
  AlertUpdate news = news_of(AlertUpdate::Kind::event, event_message(situations_.at(kind), event));
  // Every job on the host sees the same fault of a GPU, while each rank has errors of its own with other pids in them.
  news.likeness = is_of_the_hardware(event) ? event.detail : fmt::format("{} {}", topic_, name_of(event.kind));
  return news;
}

void AlertComposer::hold(const Event& event) {
  if (event.is_fatal_oom()) blows_[event.kind == EventKind::oom_kill ? Kind::host : Kind::gpu] = event;
  held_.push_back(event);
}

std::vector<AlertUpdate> AlertComposer::conclude(const Report& report) {
  const Run run = report.run.value_or(Run());
  const auto fatal = cause_of_death(run);
  for (AlertContext& situation : situations_ | std::views::values) {
    situation.run = run;
    situation.findings = findings_for(situation, report.findings);
  }
  std::vector<AlertUpdate> all;
  for (const Event& event : held_) {
    if (!fatal || !event.is_fatal_oom()) all.push_back(tell(event));
  }
  // Of a job that goes on unwatched, the will says all there is to say.
  if (run.state != RunState::finished) return all;
  for (const auto& [kind, situation] : situations_) {
    if (kind == fatal) {
      const auto blow = blows_.find(kind);
      const bool is_recent = blow != blows_.end() && run.duration - blow->second.time < blow_aftermath;
      const auto cause = is_recent ? std::optional(blow->second) : std::nullopt;
      all.push_back(news_of(AlertUpdate::Kind::died, death_message(situation, cause)));
    } else if (!situation.alerts.empty()) {
      // If the other kind of memory has killed it, that thread tells of the death.
      const bool is_failure = !fatal && run.exit.has_failed();
      all.push_back(news_of(is_failure ? AlertUpdate::Kind::failed : AlertUpdate::Kind::ended,
                            end_message(situation, is_failure ? Level::critical : Level::resolved)));
    }
  }
  return all;
}

AlertUpdate AlertComposer::news_of(AlertUpdate::Kind kind, AlertMessage bulletin) {
  bulletin.id = fmt::format("{}-{}", bulletin.run, ++count_);
  return {.kind = kind,
          .topic = fmt::format("{}-{}", topic_, name_of(bulletin.kind)),
          .run_started = situations_.at(bulletin.kind).origin,
          .bulletin = std::move(bulletin)};
}

std::optional<Kind> AlertComposer::cause_of_death(const Run& run) const {
  if (run.state != RunState::finished || run.exit.code == 0) return std::nullopt;
  if (run.exit.oom_killed) return Kind::host;
  const auto blow = blows_.find(Kind::gpu);
  if (blow != blows_.end() && run.duration - blow->second.time < blow_aftermath) return Kind::gpu;
  // Under `ulimit -v` or with /dev/shm full, a job fails without a word from the kernel.
  for (const auto& [kind, situation] : situations_) {
    if (run.exit.has_crashed() && level_in(situation) == Level::critical) return kind;
  }
  return std::nullopt;
}

namespace {

/// `--rank`, `--local_rank`, `LOCAL_RANK`; not `--lora-rank`, which tells the jobs of a sweep apart.
bool names_rank(std::string_view word) {
  const std::string name = replaced(replaced(lowercase(word), "-", ""), "_", "");
  return name == "rank" || name == "localrank" || name == "globalrank" || name == "noderank";
}

bool has_rank(const collect::Environment& environment) {
  return std::ranges::any_of(collect::rank_variables, [&](std::string_view variable) {
    // A batch script is task 0 of no step.
    return environment.contains(variable) && (variable != "SLURM_PROCID" || environment.contains("SLURM_STEP_ID"));
  });
}

}  // namespace

std::string job_topic(const std::string& command, const std::optional<std::string>& name, const std::string& folder,
                      const collect::Environment& environment) {
  Digest digest;
  digest.add(folder).add(" ").add(name.value_or(""));
  const auto parts = words(command, " =");
  const bool is_rank = has_rank(environment) || std::ranges::any_of(parts, names_rank);
  for (std::size_t i = 0; i < parts.size() && !(is_rank && name); ++i) {
    if (i == 0 || !names_rank(parts[i - 1])) digest.add(" ").add(parts[i]);
  }
  for (const auto& [variable, value] : environment) {
    const bool names_job = variable == "SLURM_JOB_ID" || variable == "SLURM_STEP_ID" || variable == "MASTER_PORT";
    if (names_job || !is_rank) digest.add(" ").add(variable).add(value);
  }
  return digest.text();
}

}  // namespace oomcast::alerts
