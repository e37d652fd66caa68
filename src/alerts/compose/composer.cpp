#include "alerts/compose/composer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "collect/proc/process_tree.hpp"
#include "data/masking.hpp"
#include "data/outcome.hpp"

namespace oomcast::alerts {
namespace {

bool is_hardware_event(const Event& event) {
  return event.kind == EventKind::gpu_xid || event.kind == EventKind::gpu_ecc || event.kind == EventKind::gpu_lost ||
         event.kind == EventKind::gpu_unresponsive;
}

Level level_in(const AlertContext& context) {
  return context.alerts.empty() ? Level::resolved : context.alerts.front().alert.level;
}

auto urgency_of(const LastAlert& last) {
  const Alert& alert = last.alert;
  const auto& left = alert.forecast.time_left;
  return std::tuple(alert.level, left ? -(alert.time + left->expected) : Seconds::min(), alert.time);
}

/// The final findings about the series that was alerted on, or else about the resource that grows fastest.
std::vector<Finding> findings_for(const AlertContext& context, std::vector<Finding> findings) {
  if (context.warns_of_neighbours()) return {};
  const bool is_host = context.kind == Kind::host;
  std::erase_if(findings, [&](const Finding& finding) { return (finding.resource == host_memory) != is_host; });
  if (findings.empty()) return level_in(context) == Level::resolved ? findings : context.findings;
  const SeriesId resource = (context.findings.empty() ? findings : context.findings).front().resource;
  std::erase_if(findings, [&](const Finding& finding) { return finding.resource != resource; });
  return findings.empty() ? context.findings : findings;
}

/// True for `--rank`, `--local_rank` and `LOCAL_RANK`. False for `--lora-rank`, which differs between the jobs of a
/// sweep.
bool names_rank(std::string_view word) {
  const std::string name = replaced(replaced(lowercase(word), "-", ""), "_", "");
  return name == "rank" || name == "localrank" || name == "globalrank" || name == "noderank";
}

bool has_rank(const collect::Environment& environment) {
  return std::ranges::any_of(collect::rank_variables, [&](std::string_view variable) {
    // Slurm also sets SLURM_PROCID for a batch script, which is no rank and has no step.
    return environment.contains(variable) && (variable != "SLURM_PROCID" || environment.contains("SLURM_STEP_ID"));
  });
}

}  // namespace

AlertComposer::AlertComposer(const AlertContext& common, std::string topic) : topic_(std::move(topic)) {
  for (const Kind kind : {Kind::host, Kind::gpu}) contexts_.emplace(kind, common).first->second.kind = kind;
}

void AlertComposer::note_start(int pid) {
  for (AlertContext& context : contexts_ | std::views::values) context.run.pid = pid;
}

void AlertComposer::mask(const Masker& secrets) {
  for (AlertContext& context : contexts_ | std::views::values) {
    context.job = secrets.text(context.job);
    context.rescue = secrets.text(context.rescue);
    mask_findings(context.findings, secrets);
    for (LastAlert& last : context.alerts) mask_alert(last.alert, secrets);
  }
}

AlertUpdate AlertComposer::update_for(const Series& series, const Alert& alert, std::vector<Finding> findings,
                                      const std::optional<Event>& rescue) {
  AlertContext& context = contexts_.at(series.id.kind());
  auto& alerts = context.alerts;
  std::erase_if(alerts, [&](const LastAlert& last) { return last.series.id == series.id; });
  alerts.push_back({series, alert});
  std::ranges::sort(alerts, std::greater(), urgency_of);
  if (alerts.front().series.id == series.id) context.findings = std::move(findings);
  if (rescue) context.rescue = rescue->detail;
  if (level_in(context) < Level::warning) context.rescue.clear();
  if (level_in(context) == Level::resolved || context.warns_of_neighbours()) context.findings.clear();

  AlertUpdate update = update_of(AlertUpdate::Kind::forecast, forecast_message(context));
  update.lost_message = lost_message(context);
  return update;
}

AlertUpdate AlertComposer::update_for(const Event& event) {
  Kind kind = event.kind == EventKind::oom_kill ? Kind::host : Kind::gpu;
  if (event.is_intervention() && level_in(contexts_.at(Kind::host)) >= level_in(contexts_.at(Kind::gpu)))
    kind = Kind::host;
  AlertUpdate update = update_of(AlertUpdate::Kind::event, event_message(contexts_.at(kind), event));
  // Every job on the host sees the same fault of a GPU, so its text identifies it. Other events
  // differ between ranks, since they hold pids.
  update.event_key = is_hardware_event(event) ? event.detail : fmt::format("{} {}", topic_, name_of(event.kind));
  return update;
}

void AlertComposer::defer(const Event& event) { deferred_.push_back(event); }

std::vector<AlertUpdate> AlertComposer::conclude(const Report& report) {
  const Run run = report.run.value_or(Run());
  const auto fatal = cause_of_death(report);
  for (AlertContext& context : contexts_ | std::views::values) {
    context.run = run;
    context.findings = findings_for(context, report.findings);
  }
  std::vector<AlertUpdate> all;
  for (const Event& event : deferred_) {
    if (!fatal || !event.is_fatal_oom()) all.push_back(update_for(event));
  }
  // The job is still running, so the sender's "watcher lost" message covers it.
  if (run.state != RunState::finished) return all;
  for (const auto& [kind, context] : contexts_) {
    if (fatal && kind == fatal->kind) {
      all.push_back(update_of(AlertUpdate::Kind::died, death_message(context, fatal->event)));
    } else if (!context.alerts.empty()) {
      // If the other kind of memory killed the job, the incident of that kind reports the death.
      const bool is_failure = !fatal && run.exit.has_failed();
      all.push_back(update_of(is_failure ? AlertUpdate::Kind::failed : AlertUpdate::Kind::ended,
                              end_message(context, is_failure ? Level::critical : Level::resolved)));
    }
  }
  return all;
}

AlertUpdate AlertComposer::update_of(AlertUpdate::Kind kind, AlertMessage message) {
  message.id = fmt::format("{}-{}", message.run, ++count_);
  return {.kind = kind,
          .topic = fmt::format("{}-{}", topic_, name_of(message.kind)),
          .run_started = contexts_.at(message.kind).origin,
          .message = std::move(message)};
}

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
