#include "store/recording/resource_tables.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "store/recording/schema.hpp"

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

// The optional tables add details to a resource's forecast, or to one of its alerts. The peers' table is `company`.

void write_forecast_details(Database& database, const SeriesId& resource, std::optional<std::size_t> alert,
                            const Forecast& forecast) {
  if (const PeerEvidence& peers = forecast.peer_evidence; peers.is_informative()) {
    database.execute(std::string(peer_evidence_schema));
    database.change("INSERT INTO company VALUES (?,?,?,?,?)", resource, alert, peers.seen_in, peers.steady_peers,
                    peers.odd_rank);
  }
  if (const auto& ceiling = forecast.ceiling) {
    database.execute(std::string(ceiling_schema));
    database.change("INSERT INTO ceiling VALUES (?,?,?,?,?,?,?,?,?,?)", resource, alert, ceiling->usage, ceiling->kind,
                    ceiling->name, ceiling->items, ceiling->item_size, ceiling->fits, ceiling->is_in_training,
                    ceiling->certainty);
  }
}

void write_reason(Database& database, const SeriesId& resource, std::size_t position, const Alert& alert) {
  if (alert.reason == Reason::growth) return;
  const auto part = [&](auto field) { return alert.neighbour ? std::optional(*alert.neighbour.*field) : std::nullopt; };
  database.execute(std::string(reason_schema));
  database.change("INSERT INTO reason VALUES (?,?,?,?,?,?)", resource, position, alert.reason, part(&Neighbour::pid),
                  part(&Neighbour::name), part(&Neighbour::growth));
}

/// Replaces the rows that are stored.
void write_details(Database& database, const std::vector<Resource>& resources) {
  for (const std::string table : {"company", "ceiling", "reason"}) {
    if (database.has_table(table)) database.execute("DELETE FROM " + table);
  }
  for (const Resource& resource : resources) {
    write_forecast_details(database, resource.series.id, std::nullopt, resource.forecast);
    for (std::size_t i = 0; i < resource.alerts.size(); ++i) {
      write_forecast_details(database, resource.series.id, i, resource.alerts[i].forecast);
      write_reason(database, resource.series.id, i, resource.alerts[i]);
    }
  }
}

void read_details(Database& database, std::vector<Resource>& resources) {
  // `take` gets a null alert if the row is about the resource's own forecast.
  const auto read = [&](const std::string& table, const auto& take) {
    if (!database.has_table(table)) return;
    for (auto row = database.query("SELECT * FROM " + table); row.step();) {
      const auto resource =
          std::ranges::find(resources, row.take<SeriesId>(), [](const Resource& each) { return each.series.id; });
      const auto position = row.take<std::optional<std::size_t>>();
      if (resource == resources.end() || position >= resource->alerts.size()) continue;
      Alert* const alert = position ? &resource->alerts[*position] : nullptr;
      take(row, alert != nullptr ? alert->forecast : resource->forecast, alert);
    }
  };
  read("company", [](Statement& row, Forecast& forecast, Alert*) {
    forecast.peer_evidence = {row.take<int>(), row.take<int>(), row.take<std::optional<int>>()};
  });
  read("ceiling", [](Statement& row, Forecast& forecast, Alert*) {
    forecast.ceiling = {row.take<Bytes>(), row.take<BoundKind>(), row.take<std::string>(), row.take<std::int64_t>(),
                        row.take<Bytes>(), row.take<bool>(),      row.take<bool>(),        row.take<Certainty>()};
  });
  read("reason", [](Statement& row, Forecast&, Alert* alert) {
    if (alert == nullptr) return;
    alert->reason = row.take<Reason>();
    if (const auto pid = row.take<std::optional<int>>())
      alert->neighbour = {*pid, row.take<std::string>(), row.take<BytesPerSecond>()};
  });
}

}  // namespace

void write_resources(Database& database, const std::vector<Resource>& resources) {
  database.execute("DELETE FROM resource; DELETE FROM label");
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
  write_details(database, resources);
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
  read_details(database, resources);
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

}  // namespace oomcast::store
