#include "report/words/timeline.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

std::string level_text(Level level, Translator translator) {
  static constexpr std::array chinese = name_list("已解除", "提示", "警告", "严重");
  return std::string(translator.language == Language::zh ? chinese.at(static_cast<std::size_t>(level))
                                                         : name_of(level));
}

TimelineEntry happening_of(const Series& series, const Alert& alert, Translator translator) {
  std::string text = translator.say("{}, at {}", "{}，用量 {}", alert_headline(series, alert, translator),
                                    fill_text(alert.used, alert.limit, translator));
  if (const auto& growth = alert.forecast.growth; growth && alert.level != Level::resolved)
    text += translator.say(", {}", "，{}", format_rate(*growth));
  return {alert.time, tone_of(alert.level), series.id.name(), level_text(alert.level, translator), capitalised(text)};
}

TimelineEntry happening_of(const Event& event, Translator translator) {
  // The detail is in English, and says all that the headline does.
  const bool needs_headline =
      event.detail.empty() || (translator.language != Language::en && event.kind != EventKind::rescue);
  std::string text = needs_headline ? event_headline(event, translator) : "";
  if (!event.detail.empty()) text += (text.empty() ? "" : translator.say(": ", "：")) + event.detail;
  TimelineEntry happening{event.time, Tone::warning, "", std::string(name_of(event.kind)), text};
  if (event.is_our_doing()) return happening;
  if (!event.was_caught()) happening.tone = Tone::bad;
  happening.kind = event.kind == EventKind::oom_kill ? Kind::host : Kind::gpu;
  return happening;
}

}  // namespace

std::vector<TimelineEntry> timeline_of(const Report& report, std::size_t most, Translator translator) {
  std::vector<TimelineEntry> all;
  for (const Resource& resource : report.resources) {
    for (const Alert& alert : resource.alerts) all.push_back(happening_of(resource.series, alert, translator));
  }
  for (const Event& event : report.events) all.push_back(happening_of(event, translator));
  std::ranges::stable_sort(all, {}, &TimelineEntry::time);
  if (all.size() > most) {
    const auto first_dropped = all.begin() + static_cast<std::ptrdiff_t>(most / 4);
    all.erase(first_dropped, first_dropped + static_cast<std::ptrdiff_t>(all.size() - most));
  }
  return all;
}

}  // namespace oomcast::report
