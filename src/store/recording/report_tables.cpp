#include "store/recording/report_tables.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"
#include "store/recording/schema.hpp"

namespace oomcast::store {
namespace {

// Resources, with their forecasts and alerts.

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
  const SeriesId& name = resource.series.id;
  const auto stored =
      static_cast<std::size_t>(database.number("SELECT max(position) + 1 FROM alert WHERE resource = ?", name));
  for (std::size_t i = stored; i < resource.alerts.size(); ++i) {
    const Alert& alert = resource.alerts[i];
    std::string suspects;
    for (const SeriesId& suspect : alert.suspects) suspects += (suspects.empty() ? "" : " ") + suspect.name();
    auto insert = database.query("INSERT INTO alert VALUES (?,?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?,?, ?,?,?,?)", name, i,
                                 alert.time, alert.level, alert.used, alert.limit, alert.job_ends_first, suspects);
    bind_forecast(insert, alert.forecast).step();
  }
}

std::vector<Alert> read_alerts(Database& database, const SeriesId& resource) {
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
    for (const std::string_view suspect : words(suspects)) alert.suspects.push_back(stored_series(suspect));
    alert.forecast = take_forecast(row);
  }
  return alerts;
}

/// Replaces the rows of the optional tables that add details to a forecast. The peers' table is named `company`.
void write_forecast_details(Database& database, const std::vector<Resource>& resources) {
  if (database.has_table("company")) database.execute("DELETE FROM company");
  if (database.has_table("ceiling")) database.execute("DELETE FROM ceiling");
  for (const Resource& resource : resources) {
    const auto insert = [&](std::optional<std::size_t> alert, const Forecast& forecast) {
      if (const PeerEvidence& peers = forecast.peer_evidence; peers.is_informative()) {
        database.execute(std::string(peer_evidence_schema));
        database.change("INSERT INTO company VALUES (?,?,?,?,?)", resource.series.id, alert, peers.seen_in,
                        peers.steady_peers, peers.odd_rank);
      }
      if (const auto& ceiling = forecast.ceiling) {
        database.execute(std::string(ceiling_schema));
        database.change("INSERT INTO ceiling VALUES (?,?,?,?,?,?,?,?,?,?)", resource.series.id, alert, ceiling->usage,
                        ceiling->kind, ceiling->name, ceiling->items, ceiling->item_size, ceiling->fits,
                        ceiling->is_in_training, ceiling->certainty);
      }
    };
    insert(std::nullopt, resource.forecast);
    for (std::size_t i = 0; i < resource.alerts.size(); ++i) insert(i, resource.alerts[i].forecast);
  }
}

void read_forecast_details(Database& database, std::vector<Resource>& resources) {
  const auto read = [&](const std::string& table, const auto& take) {
    if (!database.has_table(table)) return;
    for (auto row = database.query("SELECT * FROM " + table); row.step();) {
      const auto resource =
          std::ranges::find(resources, row.take<SeriesId>(), [](const Resource& each) { return each.series.id; });
      const auto alert = row.take<std::optional<std::size_t>>();
      if (resource == resources.end() || alert >= resource->alerts.size()) continue;
      take(row, alert ? resource->alerts[*alert].forecast : resource->forecast);
    }
  };
  read("company", [](Statement& row, Forecast& forecast) {
    forecast.peer_evidence = {row.take<int>(), row.take<int>(), row.take<std::optional<int>>()};
  });
  read("ceiling", [](Statement& row, Forecast& forecast) {
    forecast.ceiling = {row.take<Bytes>(), row.take<BoundKind>(), row.take<std::string>(), row.take<std::int64_t>(),
                        row.take<Bytes>(), row.take<bool>(),      row.take<bool>(),        row.take<Certainty>()};
  });
}

void write_reasons(Database& database, const std::vector<Resource>& resources) {
  if (database.has_table("reason")) database.execute("DELETE FROM reason");
  for (const Resource& resource : resources) {
    for (std::size_t i = 0; i < resource.alerts.size(); ++i) {
      const Alert& alert = resource.alerts[i];
      if (alert.reason == Reason::growth) continue;
      const auto part = [&](auto field) {
        return alert.neighbour ? std::optional(*alert.neighbour.*field) : std::nullopt;
      };
      database.execute(std::string(reason_schema));
      database.change("INSERT INTO reason VALUES (?,?,?,?,?,?)", resource.series.id, i, alert.reason,
                      part(&Neighbour::pid), part(&Neighbour::name), part(&Neighbour::growth));
    }
  }
}

void read_reasons(Database& database, std::vector<Resource>& resources) {
  if (!database.has_table("reason")) return;
  for (auto row = database.query("SELECT * FROM reason"); row.step();) {
    const auto resource =
        std::ranges::find(resources, row.take<SeriesId>(), [](const Resource& each) { return each.series.id; });
    const auto position = row.take<std::size_t>();
    if (resource == resources.end() || position >= resource->alerts.size()) continue;
    Alert& alert = resource->alerts[position];
    alert.reason = row.take<Reason>();
    if (const auto pid = row.take<std::optional<int>>())
      alert.neighbour = {*pid, row.take<std::string>(), row.take<BytesPerSecond>()};
  }
}

void write_resources(Database& database, const std::vector<Resource>& resources) {
  auto insert = database.query("INSERT INTO resource VALUES (?,?,?,?,?,?,?, ?,?,?,?,?,?,?,?,?, ?,?,?,?)");
  auto label = database.query("INSERT INTO label VALUES (?,?,?)");
  for (const Resource& resource : resources) {
    const Series& series = resource.series;
    insert.with(series.id, series.id.kind(), series.id.whole_name(), resource.points, resource.peak, resource.used,
                resource.limit);
    bind_forecast(insert, resource.forecast).step();
    for (const auto& [name, value] : series.labels) label.with(series.id, name, value).step();
    write_alerts(database, resource);
  }
  write_forecast_details(database, resources);
  write_reasons(database, resources);
}

std::vector<Resource> read_resources(Database& database) {
  std::vector<Resource> resources;
  for (auto row = database.query("SELECT * FROM resource ORDER BY rowid"); row.step();) {
    const auto name = row.take<SeriesId>();
    row.take<Kind>();
    row.take<std::string>();
    Resource& resource = resources.emplace_back(Resource{.series = {name},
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
  read_forecast_details(database, resources);
  read_reasons(database, resources);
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
    shadow.alerts.push_back({row.take<SeriesId>(), row.take<Seconds>(), row.take<Level>(), take_forecast(row)});
  }
  return shadow;
}

// Findings.

/// Writes each distinct frame once: a finding's stacks share most of their frames.
class FrameWriter {
 public:
  explicit FrameWriter(Database& database) : insert_(database.query("INSERT INTO frame VALUES (?,?,?,?,?,?)")) {}

  std::optional<std::size_t> id_of(const std::optional<Frame>& frame) {
    if (!frame) return std::nullopt;
    const auto [place, is_new] = ids_.try_emplace(*frame, ids_.size());
    if (is_new)
      insert_.with(place->second, frame->module, frame->offset, frame->function, frame->file, frame->line).step();
    return place->second;
  }

 private:
  Statement insert_;
  std::map<Frame, std::size_t> ids_;
};

class FrameReader {
 public:
  explicit FrameReader(Database& database) {
    for (auto row = database.query("SELECT * FROM frame"); row.step();) {
      const auto id = row.take<std::int64_t>();
      frames_[id] = {row.take<std::string>(), row.take<std::uint32_t>(), row.take<std::string>(),
                     row.take<std::string>(), row.take<int>()};
    }
  }

  [[nodiscard]] const Frame& at(std::int64_t id) const {
    const auto found = frames_.find(id);
    if (found == frames_.end()) throw StoreError("a finding's frame is missing");
    return found->second;
  }

  std::optional<Frame> take(Statement& row) const {
    const auto id = row.take<std::optional<std::int64_t>>();
    return id ? std::optional(at(*id)) : std::nullopt;
  }

 private:
  std::map<std::int64_t, Frame> frames_;
};

std::vector<Advice> read_advice(Database& database, std::int64_t finding) {
  std::vector<Advice> advice;
  for (auto row = database.query("SELECT id, name FROM advice WHERE finding = ? ORDER BY id", finding); row.step();) {
    auto argument =
        database.query("SELECT value FROM advice_argument WHERE advice = ? ORDER BY rowid", row.take<std::int64_t>());
    advice.push_back({row.take<AdviceId>()});
    while (argument.step()) advice.back().arguments.push_back(argument.take<std::string>());
  }
  return advice;
}

std::vector<StackGrowth> read_stacks(Database& database, std::int64_t finding, const FrameReader& frames) {
  std::vector<StackGrowth> stacks;
  for (auto row =
           database.query("SELECT growth_bytes_per_s, frames FROM stack WHERE finding = ? ORDER BY rowid", finding);
       row.step();) {
    stacks.push_back({.growth = row.take<BytesPerSecond>()});
    const auto ids = row.take<std::string>();
    for (const std::string_view id : words(ids))
      stacks.back().frames.push_back(frames.at(to_number<std::int64_t>(id).value_or(-1)));
  }
  return stacks;
}

std::optional<Holder> read_holder(Database& database, std::int64_t finding) {
  auto row = database.query("SELECT path, type, items, items_per_s FROM holder WHERE finding = ?", finding);
  if (!row.step()) return std::nullopt;
  return Holder{row.take<std::string>(), row.take<std::string>(), row.take<std::int64_t>(), row.take<double>()};
}

/// Replaces the findings that are stored.
void write_findings(Database& database, const std::vector<Finding>& findings) {
  if (findings.empty() && database.number("SELECT count(*) FROM finding") == 0) return;
  database.execute(
      "DELETE FROM finding; DELETE FROM advice; DELETE FROM advice_argument; DELETE FROM stack; DELETE FROM frame;"
      "DELETE FROM holder");
  FrameWriter frames(database);
  std::size_t advice_count = 0;
  for (std::size_t position = 0; position < findings.size(); ++position) {
    const Finding& finding = findings[position];
    database.change("INSERT INTO finding VALUES (?,?,?,?, ?,?,?, ?,?,?,?,?, ?,?,?,?,?,?)", position, finding.cause,
                    finding.growth, finding.share, frames.id_of(finding.place), finding.library,
                    frames.id_of(finding.allocator), finding.pid, finding.process_name, finding.processes,
                    finding.threads, finding.mapping, finding.resource, finding.phase, frames.id_of(finding.generator),
                    finding.framework, finding.memory_summary, finding.rank);
    if (const auto& holder = finding.holder) {
      database.change("INSERT INTO holder VALUES (?,?,?,?,?)", position, holder->path, holder->type, holder->items,
                      holder->items_per_s);
    }
    for (const Advice& advice : finding.advice) {
      database.change("INSERT INTO advice VALUES (?,?,?)", ++advice_count, position, advice.id);
      for (const std::string& argument : advice.arguments)
        database.change("INSERT INTO advice_argument VALUES (?,?)", advice_count, argument);
    }
    for (const StackGrowth& stack : finding.stacks) {
      std::string ids;
      for (const Frame& frame : stack.frames)
        ids += (ids.empty() ? "" : " ") + std::to_string(frames.id_of(frame).value_or(0));
      database.change("INSERT INTO stack VALUES (?,?,?)", position, stack.growth, ids);
    }
  }
}

std::vector<Finding> read_findings(Database& database) {
  const FrameReader frames(database);
  std::vector<Finding> findings;
  for (auto row = database.query("SELECT * FROM finding ORDER BY position"); row.step();) {
    const auto position = row.take<std::int64_t>();
    findings.push_back({.cause = row.take<Cause>(),
                        .growth = row.take<BytesPerSecond>(),
                        .share = row.take<double>(),
                        .place = frames.take(row),
                        .library = row.take<std::string>(),
                        .allocator = frames.take(row),
                        .pid = row.take<std::optional<int>>(),
                        .process_name = row.take<std::string>(),
                        .processes = row.take<std::optional<int>>(),
                        .threads = row.take<std::optional<int>>(),
                        .mapping = row.take<std::optional<MappingKind>>(),
                        .advice = read_advice(database, position),
                        .stacks = read_stacks(database, position, frames),
                        .resource = row.take<SeriesId>(),
                        .holder = read_holder(database, position),
                        .phase = row.take<std::string>(),
                        .generator = frames.take(row),
                        .framework = row.take<std::optional<Source>>(),
                        .memory_summary = row.take_lines(),
                        .rank = row.take<std::optional<int>>()});
  }
  return findings;
}

// The rest of a report.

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
  database.execute("DELETE FROM run; DELETE FROM resource; DELETE FROM label; DELETE FROM gauge; DELETE FROM process");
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
