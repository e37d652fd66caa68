#include "courier/json_text.hpp"
#include "courier/layout.hpp"
#include "courier/services.hpp"

namespace oomcast::courier {
namespace {

/// An alert outlasts this many missed reminders, as Prometheus's own do.
constexpr int reminders_of_grace = 4;
/// For how long a thing that has happened counts as firing: long enough for any usual `group_interval`.
constexpr Seconds happening_fires_for = 15min;

std::string_view alert_name(Stage stage) {
  switch (stage) {
    case Stage::died: return "OomcastJobDied";
    case Stage::lost: return "OomcastWatcherLost";
    case Stage::event: return "OomcastEvent";
    case Stage::test: return "OomcastTest";
    default: return "OomcastForecast";
  }
}

/// Labels are an alert's identity, so they hold only what stays the same throughout an incident.
Json labels_of(const Bulletin& bulletin, Stage stage, Level level) {
  Json labels{{"alertname", alert_name(stage)},
              {"severity", name_of(level)},
              {"instance", defused(bulletin.host)},
              {"incident", bulletin.incident}};
  if (stage == Stage::test) return labels;
  labels["job"] = defused(bulletin.job);
  labels["kind"] = name_of(bulletin.kind);
  if (stage == Stage::event) {
    labels["event"] = bulletin.event;
    labels["id"] = bulletin.id;
  }
  return labels;
}

}  // namespace

Request alertmanager_request(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
  const auto lines = defused_lines_of(bulletin, channel, now);
  const Json annotations{{"summary", lines.front()}, {"description", joined(lines)}, {"id", bulletin.id}};
  Json alerts = Json::array();
  const auto add = [&](Stage stage, Level level, Moment start, Moment end) {
    alerts.push_back({{"labels", labels_of(bulletin, stage, level)},
                      {"annotations", annotations},
                      {"startsAt", timestamp(std::min(start, now))},
                      {"endsAt", timestamp(end)}});
  };
  if (bulletin.previous != Level::resolved && !bulletin.is_overtaken)
    add(Stage::opened, bulletin.previous, bulletin.since, now);
  if (bulletin.is_forecast()) {
    const bool fires = !bulletin.is_overtaken && bulletin.level >= channel.min_level;
    const Seconds rest = fires ? reminders_of_grace * channel.resend_interval : 0s;
    add(bulletin.stage, bulletin.level, bulletin.since, now + rest);
  } else if (!bulletin.is_all_clear()) {
    add(bulletin.stage, bulletin.level, now, now + happening_fires_for);
  }

  Request request{.url = channel.url, .body = text_of(alerts)};
  if (!channel.secret.empty()) request.headers.push_back("Authorization: Bearer " + channel.secret);
  return request;
}

}  // namespace oomcast::courier
