#include "store/report_tables.hpp"

#include "core/text.hpp"
#include "store/company_table.hpp"
#include "store/context_tables.hpp"
#include "store/event_tables.hpp"
#include "store/finding_tables.hpp"
#include "store/problem_table.hpp"

namespace oomcast::store {
namespace {

/// Binds the columns with which `resource`, `alert` and `shadow_alert` end.
Statement& bind_forecast(Statement& statement, const Forecast& forecast) {
  statement.bind(forecast.verdict);
  statement.bind(forecast.growth);
  for (const auto part : {&TimeLeft::expected, &TimeLeft::low, &TimeLeft::high}) {
    statement.bind(forecast.time_left ? std::optional(*forecast.time_left.*part) : std::nullopt);
  }
  statement.bind(forecast.lasted);
  statement.bind(forecast.confidence);
  statement.bind(forecast.convincing);
  statement.bind(forecast.engine);
  const auto& steps = forecast.steps;
  statement.bind(steps ? std::optional(steps->now) : std::nullopt);
  statement.bind(steps ? std::optional(steps->began) : std::nullopt);
  statement.bind(steps ? std::optional(steps->growth) : std::nullopt);
  statement.bind(steps ? steps->runs_out : std::nullopt);
  return statement;
}

Forecast take_forecast(Statement& row) {
  Forecast forecast{.verdict = row.take<Verdict>(), .growth = row.take<std::optional<BytesPerSecond>>()};
  const auto expected = row.take<std::optional<Seconds>>();
  const auto low = row.take<Seconds>();
  const auto high = row.take<Seconds>();
  if (expected) forecast.time_left = {*expected, low, high};
  forecast.lasted = row.take<Seconds>();
  forecast.confidence = row.take<std::optional<double>>();
  forecast.convincing = row.take<bool>();
  forecast.engine = row.take<Engine>();
  if (const auto step = row.take<std::optional<std::int64_t>>())
    forecast.steps = {*step, row.take<std::int64_t>(), row.take<Bytes>(), row.take<std::optional<std::int64_t>>()};
  return forecast;
}

void write_alerts(Database& database, const Resource& resource) {
  if (resource.alerts.empty()) return;
  const std::string& name = resource.series.name;
  const auto stored =
      static_cast<std::size_t>(database.number("SELECT max(position) + 1 FROM alert WHERE resource = ?", name));
  for (std::size_t i = stored; i < resource.alerts.size(); ++i) {
    const Alert& alert = resource.alerts[i];
    std::string suspects;
    for (const std::string& suspect : alert.suspects) suspects += (suspects.empty() ? "" : " ") + suspect;
    auto insert = database.query("INSERT INTO alert VALUES (?,?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?,?, ?,?,?,?)", name, i,
                                 alert.time, alert.level, alert.used, alert.limit, alert.job_ends_first, suspects);
    bind_forecast(insert, alert.forecast).step();
  }
}

std::vector<Alert> read_alerts(Database& database, const std::string& resource) {
  std::vector<Alert> alerts;
  for (auto row = database.query("SELECT * FROM alert WHERE resource = ? ORDER BY position", resource); row.step();) {
    row.take<std::string>();
    row.take<std::int64_t>();
    Alert& alert = alerts.emplace_back(Alert{.time = row.take<Seconds>(),
                                             .level = row.take<Level>(),
                                             .used = row.take<Bytes>(),
                                             .limit = row.take<std::optional<Bytes>>(),
                                             .job_ends_first = row.take<bool>()});
    const auto suspects = row.take<std::string>();
    for (const std::string_view suspect : words(suspects)) alert.suspects.emplace_back(suspect);
    alert.forecast = take_forecast(row);
  }
  return alerts;
}

void write_resources(Database& database, const std::vector<Resource>& resources) {
  auto insert = database.query("INSERT INTO resource VALUES (?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?,?, ?,?,?,?)");
  auto label = database.query("INSERT INTO label VALUES (?,?,?)");
  for (const Resource& resource : resources) {
    const Series& series = resource.series;
    insert.with(series.name, series.kind, series.part_of, resource.points, resource.peak, resource.used,
                resource.limit);
    bind_forecast(insert, resource.forecast).step();
    for (const auto& [name, value] : series.labels) label.with(series.name, name, value).step();
    write_alerts(database, resource);
  }
  write_company(database, resources);
}

std::vector<Resource> read_resources(Database& database) {
  std::vector<Resource> resources;
  for (auto row = database.query("SELECT * FROM resource ORDER BY rowid"); row.step();) {
    const auto name = row.take<std::string>();
    Resource& resource = resources.emplace_back(
        Resource{.series = {.kind = row.take<Kind>(), .name = name, .part_of = row.take<std::string>()},
                 .points = row.take<std::int64_t>(),
                 .peak = row.take<Bytes>(),
                 .used = row.take<Bytes>(),
                 .limit = row.take<std::optional<Bytes>>(),
                 .forecast = take_forecast(row),
                 .alerts = read_alerts(database, name)});
    for (auto label = database.query("SELECT name, value FROM label WHERE resource = ?", name); label.step();) {
      const auto key = label.take<std::string>();
      resource.series.labels[key] = label.take<std::string>();
    }
  }
  read_company(database, resources);
  return resources;
}

void write_shadow(Database& database, const Shadow& shadow) {
  if (database.number("SELECT count(*) FROM shadow") == 0)
    database.change("INSERT INTO shadow VALUES (?,?)", shadow.active, shadow.candidate);
  for (auto i = static_cast<std::size_t>(database.number("SELECT count(*) FROM shadow_alert"));
       i < shadow.alerts.size(); ++i) {
    const auto& [resource, time, level, forecast] = shadow.alerts[i];
    auto insert = database.query("INSERT INTO shadow_alert VALUES (?,?,?,?, ?,?,?,?,?,?,?,?,?, ?,?,?,?)", i, resource,
                                 time, level);
    bind_forecast(insert, forecast).step();
  }
}

std::optional<Shadow> read_shadow(Database& database) {
  auto ids = database.query("SELECT * FROM shadow");
  if (!ids.step()) return std::nullopt;
  Shadow shadow{.active = ids.take<std::string>(), .candidate = ids.take<std::string>()};
  for (auto row = database.query("SELECT * FROM shadow_alert ORDER BY position"); row.step();) {
    row.take<std::int64_t>();
    shadow.alerts.push_back({row.take<std::string>(), row.take<Seconds>(), row.take<Level>(), take_forecast(row)});
  }
  return shadow;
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
  database.execute("DELETE FROM run; DELETE FROM resource; DELETE FROM label; DELETE FROM gauge; DELETE FROM process");
  const Run& run = *report.run;
  database.change("INSERT INTO run VALUES (?,?,?,?,?,?,?,?,?,?)", run.id, run.command, run.host, run.pid,
                  run.started.time_since_epoch().count(), run.duration, run.state, run.exit.code, run.exit.signal,
                  run.exit.oom_killed);
  write_resources(database, report.resources);
  write_findings(database, report.findings);
  write_explanation(database, report.explanation);
  write_context(database, report);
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
    report.gauges.push_back(
        {{row.take<std::string>(), row.take<std::string>(), row.take<double>()}, row.take<double>()});
  }
  for (auto row = database.query("SELECT * FROM process ORDER BY rowid"); row.step();) {
    report.processes.push_back(
        {{row.take<int>(), row.take<std::uint64_t>(), row.take<std::string>(), row.take<Bytes>()}, row.take<Bytes>()});
  }
  for (auto row = database.query("SELECT text FROM notice ORDER BY position"); row.step();) {
    report.notices.push_back(row.take<std::string>());
  }
  read_context(database, report);
  return report;
}

}  // namespace oomcast::store
