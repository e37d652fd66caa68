#include "store/event_tables.hpp"

#include "store/schema.hpp"

namespace oomcast::store {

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

}  // namespace oomcast::store
