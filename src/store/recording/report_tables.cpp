#include "store/recording/report_tables.hpp"

#include <span>

#include "store/recording/finding_tables.hpp"
#include "store/recording/resource_tables.hpp"
#include "store/recording/schema.hpp"

namespace oomcast::store {
namespace {

void write_environment_and_source(Database& database, const Report& report) {
  if (report.environment.empty() && report.sources.empty() && !database.has_table("source")) return;
  database.execute(std::string(environment_and_source_schema) + "DELETE FROM environment; DELETE FROM source");
  auto fact = database.query("INSERT INTO environment VALUES (?,?)");
  for (const auto& [name, value] : report.environment) fact.with(name, value).step();
  auto line = database.query("INSERT INTO source VALUES (?,?,?,?,?)");
  for (const SourceLines& source : report.sources) {
    int number = source.first_line;
    for (const std::string& text : source.lines)
      line.with(source.file, source.line, source.is_newer_than_job, number++, text).step();
  }
}

void read_environment_and_source(Database& database, Report& report) {
  if (!database.has_table("source")) return;
  for (auto row = database.query("SELECT name, value FROM environment"); row.step();) {
    const auto name = row.take<std::string>();
    report.environment[name] = row.take<std::string>();
  }
  auto& sources = report.sources;
  for (auto row = database.query("SELECT file, line, is_newer, number, text FROM source ORDER BY rowid"); row.step();) {
    SourceLines source{.file = row.take<std::string>(), .line = row.take<int>()};
    source.is_newer_than_job = row.take<bool>();
    source.first_line = row.take<int>();
    if (sources.empty() || sources.back().file != source.file || sources.back().line != source.line)
      sources.push_back(std::move(source));
    sources.back().lines.push_back(row.take<std::string>());
  }
}

/// Adds the events that are not stored yet.
void write_events(Database& database, std::span<const Event> events) {
  for (auto i = static_cast<std::size_t>(database.number("SELECT count(*) FROM event")); i < events.size(); ++i) {
    const Event& event = events[i];
    database.change("INSERT INTO event VALUES (?,?,?,?,?,?)", i, event.time, event.kind, event.detail, event.advice,
                    event.memory_summary);
    if (!event.gpu_oom) continue;
    const auto& [figures, cause, caught] = *event.gpu_oom;
    database.execute(std::string(gpu_oom_schema));
    database.change("INSERT INTO gpu_oom VALUES (?,?,?, ?,?,?,?,?,?,?)", i, cause, caught, figures.requested,
                    figures.allocated, figures.reserved, figures.free, figures.capacity, figures.allowed,
                    figures.others);
  }
}

std::vector<Event> read_events(Database& database) {
  std::vector<Event> events;
  const bool has_figures = database.has_table("gpu_oom");
  for (auto row = database.query("SELECT * FROM event ORDER BY position"); row.step();) {
    const auto position = row.take<std::int64_t>();
    Event& event = events.emplace_back(Event{row.take<Seconds>(), row.take<EventKind>(), row.take<std::string>(),
                                             row.take<std::optional<AdviceId>>(), row.take_lines()});
    if (!has_figures) continue;
    auto oom = database.query("SELECT * FROM gpu_oom WHERE event = ?", position);
    if (!oom.step()) continue;
    oom.take<std::int64_t>();
    const auto cause = oom.take<GpuOomCause>();
    const auto caught = oom.take<bool>();
    const auto size = [&] { return oom.take<std::optional<Bytes>>(); };
    event.gpu_oom = {{size(), size(), size(), size(), size(), size(), size()}, cause, caught};
  }
  return events;
}

void write_explanation(Database& database, const Explanation& explanation) {
  if (explanation == Explanation()) return;
  database.execute(std::string(problem_schema) + "DELETE FROM problem");
  const auto insert = [&](std::string_view role, const Problem& each) {
    database.change("INSERT INTO problem VALUES (?,?,?,?,?,?,?,?,?)", role, each.kind, each.summary, each.line,
                    each.evidence, each.requested, each.arithmetic, each.history, each.advice);
  };
  for (const Problem& each : explanation.problems) insert("problem", each);
  for (const Problem& each : explanation.warnings) insert("warning", each);
  if (explanation.unexplained) insert("unexplained", *explanation.unexplained);
}

Explanation read_explanation(Database& database) {
  Explanation explanation;
  if (!database.has_table("problem")) return explanation;
  for (auto row = database.query("SELECT * FROM problem ORDER BY rowid"); row.step();) {
    const auto role = row.take<std::string>();
    Problem problem{.kind = row.take<std::string>(),
                    .summary = row.take<std::string>(),
                    .line = row.take<std::optional<std::int64_t>>(),
                    .evidence = row.take<std::string>(),
                    .requested = row.take<std::optional<Bytes>>(),
                    .arithmetic = row.take<std::string>(),
                    .history = row.take<std::string>(),
                    .advice = row.take<std::string>()};
    if (role == "unexplained") {
      explanation.unexplained = std::move(problem);
    } else {
      (role == "problem" ? explanation.problems : explanation.warnings).push_back(std::move(problem));
    }
  }
  return explanation;
}

Run read_run(Database& database) {
  auto row = database.query("SELECT * FROM run");
  if (!row.step()) throw StoreError("it holds no run");
  return {.id = row.take<std::string>(),
          .command = row.take<std::string>(),
          .host = row.take<std::string>(),
          .pid = row.take<int>(),
          .started = std::chrono::sys_seconds(std::chrono::seconds(row.take<std::uint32_t>())),
          .duration = row.take<Seconds>(),
          .state = row.take<RunState>(),
          .exit = {.code = row.take<std::optional<int>>(),
                   .signal = row.take<std::optional<int>>(),
                   .oom_killed = row.take<bool>()}};
}

}  // namespace

void write_report(Database& database, const Report& report) {
  if (!report.run) throw std::logic_error("only runs are recorded");
  database.execute("DELETE FROM run; DELETE FROM gauge; DELETE FROM process");
  const Run& run = *report.run;
  database.change("INSERT INTO run VALUES (?,?,?,?,?,?,?,?,?,?)", run.id, run.command, run.host, run.pid,
                  run.started.time_since_epoch().count(), run.duration, run.state, run.exit.code, run.exit.signal,
                  run.exit.oom_killed);
  write_resources(database, report.resources);
  write_findings(database, report.findings);
  write_explanation(database, report.explanation);
  write_environment_and_source(database, report);
  if (report.shadow) write_shadow(database, *report.shadow);

  auto gauge = database.query("INSERT INTO gauge VALUES (?,?,?,?)");
  for (const auto& [last, peak] : report.gauges) gauge.with(last.subject, last.name, last.value, peak).step();
  auto process = database.query("INSERT INTO process VALUES (?,?,?,?,?)");
  for (const auto& [last, peak] : report.processes)
    process.with(last.pid, last.start_ticks, last.name, last.used, peak).step();

  write_events(database, report.events);
  for (auto i = static_cast<std::size_t>(database.number("SELECT count(*) FROM notice")); i < report.notices.size();
       ++i) {
    database.change("INSERT INTO notice VALUES (?,?)", i, report.notices[i]);
  }
}

Report read_report(Database& database) {
  Report report{.run = read_run(database),
                .resources = read_resources(database),
                .events = read_events(database),
                .findings = read_findings(database),
                .shadow = read_shadow(database),
                .explanation = read_explanation(database)};
  for (auto row = database.query("SELECT * FROM gauge ORDER BY rowid"); row.step();) {
    report.gauges.push_back({{row.take<SeriesId>(), row.take<std::string>(), row.take<double>()}, row.take<double>()});
  }
  for (auto row = database.query("SELECT * FROM process ORDER BY rowid"); row.step();) {
    report.processes.push_back(
        {{row.take<int>(), row.take<std::uint64_t>(), row.take<std::string>(), row.take<Bytes>()}, row.take<Bytes>()});
  }
  for (auto row = database.query("SELECT text FROM notice ORDER BY position"); row.step();) {
    report.notices.push_back(row.take<std::string>());
  }
  read_environment_and_source(database, report);
  return report;
}

}  // namespace oomcast::store
