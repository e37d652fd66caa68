#include "courier/layout.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "core/tongue.hpp"

namespace oomcast::courier {
namespace {

/// A message that is later than this says so, since its "31 min" no longer count from now.
constexpr Seconds notable_delay = 2min;

std::string label_of(const Bulletin& bulletin, Tongue tongue) {
  if (bulletin.is_overtaken) return tongue.say("OUTDATED", "已过时");
  if (bulletin.stage == Stage::ended) return tongue.say("ENDED", "已结束");
  if (bulletin.stage == Stage::died) return tongue.say("DIED", "已终止");
  if (bulletin.stage == Stage::lost) return tongue.say("LOST", "已失联");
  if (bulletin.stage == Stage::test) return tongue.say("TEST", "测试");
  switch (bulletin.level) {
    case Level::resolved: return tongue.say("RESOLVED", "已解除");
    case Level::info: return tongue.say("INFO", "提示");
    case Level::warning: return tongue.say("WARNING", "警告");
    case Level::critical: return tongue.say("CRITICAL", "严重");
  }
  return {};
}

std::string title_of(const Bulletin& bulletin, const notify::Channel& channel) {
  const Tongue tongue{channel.language};
  return tongue.say("[oomcast] {} {}: {}", "[oomcast] {} {}：{}", label_of(bulletin, tongue), bulletin.host,
                    bulletin.in(channel.language).headline);
}

/// The keyword is the user's own, and must arrive as it was typed.
std::vector<std::string> with_keyword(std::vector<std::string> lines, const notify::Channel& channel) {
  if (!channel.keyword.empty()) lines.front().insert(0, channel.keyword + " ");
  return lines;
}

std::vector<std::string> bare_lines(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
  const Tongue tongue{channel.language};
  std::vector<std::string> lines{title_of(bulletin, channel)};
  if (const Seconds delay = now - bulletin.time; delay > notable_delay)
    lines.push_back(tongue.say("This was so {} ago.", "这是 {}前的情况。", tongue.duration(delay)));
  std::ranges::copy(bulletin.in(channel.language).lines, std::back_inserter(lines));
  lines.push_back(bulletin.incident == bulletin.id
                      ? tongue.say("Id: {}", "编号：{}", bulletin.id)
                      : tongue.say("Id: {}, following {}", "编号：{}，接续 {}", bulletin.id, bulletin.incident));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

}  // namespace

std::vector<std::string> lines_of(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
  return with_keyword(bare_lines(bulletin, channel, now), channel);
}

std::string defused(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> swaps{
      {{"<", "‹"}, {">", "›"}, {"@", "＠"}, {"](", "] ("}, {"***", "∗∗∗"}, {"**", "∗∗"}, {"~~", "∼∼"}}};
  std::string safe(text);
  for (const auto& [sign, likeness] : swaps) safe = replaced(safe, sign, likeness);
  return safe;
}

std::vector<std::string> defused_lines_of(const Bulletin& bulletin, const notify::Channel& channel, Moment now) {
  auto lines = bare_lines(bulletin, channel, now);
  for (std::string& line : lines) line = defused(line);
  return with_keyword(std::move(lines), channel);
}

std::string joined(const std::vector<std::string>& lines, std::size_t most_bytes) {
  // Short lines leave what they do not need of their share to the longer ones.
  std::vector<std::size_t> sizes(lines.size());
  std::ranges::transform(lines, sizes.begin(), &std::string::size);
  std::ranges::sort(sizes);
  std::size_t room = most_bytes - std::min(most_bytes, lines.size());
  std::size_t share = room;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    share = room / (sizes.size() - i);
    if (sizes[i] > share) break;
    room -= sizes[i];
  }
  std::string text;
  for (const std::string& line : lines) text.append(text.empty() ? "" : "\n").append(shortened(line, share));
  return shortened(text, most_bytes);
}

std::string timestamp(Moment time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(unix_seconds(time))); }

}  // namespace oomcast::courier
