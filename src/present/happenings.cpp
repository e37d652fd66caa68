#include "present/happenings.hpp"

#include <algorithm>

#include "core/unit_text.hpp"
#include "present/phrases.hpp"

namespace oomcast::present {
namespace {

std::string level_text(Level level, Tongue tongue) {
  static constexpr std::array chinese = name_list("已解除", "提示", "警告", "严重");
  return std::string(tongue.language == Language::zh ? chinese.at(static_cast<std::size_t>(level)) : name_of(level));
}

Happening happening_of(const Series& series, const Alert& alert, Tongue tongue) {
  std::string text = tongue.say("{}, at {}", "{}，用量 {}", alert_headline(series, alert, tongue),
                                fill_text(alert.used, alert.limit, tongue));
  if (const auto& growth = alert.forecast.growth; growth && alert.level != Level::resolved)
    text += tongue.say(", {}", "，{}", format_rate(*growth));
  return {alert.time, tone_of(alert.level), series.name, level_text(alert.level, tongue), capitalised(text)};
}

Happening happening_of(const Event& event, Tongue tongue) {
  // The detail is in English, and says all that the headline does.
  const bool needs_headline =
      event.detail.empty() || (tongue.language != Language::en && event.kind != EventKind::rescue);
  std::string text = needs_headline ? event_headline(event, tongue) : "";
  if (!event.detail.empty()) text += (text.empty() ? "" : tongue.say(": ", "：")) + event.detail;
  Happening happening{event.time, Tone::warning, "", std::string(name_of(event.kind)), text};
  if (event.is_our_doing()) return happening;
  if (!event.was_caught()) happening.tone = Tone::bad;
  happening.kind = event.kind == EventKind::oom_kill ? Kind::host : Kind::gpu;
  return happening;
}

}  // namespace

std::vector<Happening> happenings_of(const Report& report, std::size_t most, Tongue tongue) {
  std::vector<Happening> all;
  for (const Resource& resource : report.resources) {
    for (const Alert& alert : resource.alerts) all.push_back(happening_of(resource.series, alert, tongue));
  }
  for (const Event& event : report.events) all.push_back(happening_of(event, tongue));
  std::ranges::stable_sort(all, {}, &Happening::time);
  if (all.size() > most) {
    const auto first_dropped = all.begin() + static_cast<std::ptrdiff_t>(most / 4);
    all.erase(first_dropped, first_dropped + static_cast<std::ptrdiff_t>(all.size() - most));
  }
  return all;
}

}  // namespace oomcast::present
