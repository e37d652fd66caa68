#include "report/html/overview_json.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/html/view_json.hpp"

namespace oomcast::report {
namespace page {
namespace {

constexpr int overview_schema = 1;
constexpr int deepest_overview = 8;
constexpr std::size_t longest_overview_text = 4000;

Json glance_json(const JobRow& glance) {
  Json history = Json::array();
  for (const Bytes size : glance.history) history.push_back(plain(size));
  return {{"key", glance.key},
          {"run", glance.run},
          {"name", glance.name},
          {"node", glance.node},
          {"user", glance.user},
          {"pid", glance.pid},
          {"ended", glance.has_ended},
          {"resource", glance.resource},
          {"verdict", name_of(glance.verdict)},
          {"used_bytes", plain(glance.used)},
          {"limit_bytes", plain(glance.limit)},
          {"growth_bytes_per_s", plain(glance.growth)},
          {"eta_s", plain(glance.time_left)},
          {"history_bytes", history},
          {"span_s", plain(glance.span)},
          {"place", glance.place},
          {"answer", in_both([&](Translator translator) {
             return plain(translator.language == Language::zh ? glance.chinese : glance.english);
           })}};
}

std::string safe_text(const Json& value) {
  return printable(shortened(value.get<std::string>(), longest_overview_text));
}

template <typename Figure>
Figure read_figure(const Json& value) {
  return Figure(std::clamp(value.get<double>(), 0.0, largest_size.count()));
}

template <typename Figure>
std::optional<Figure> read_optional(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(read_figure<Figure>(value));
}

/// A name that a later release adds is taken for the first.
template <typename Enum>
Enum read_name(const Json& value) {
  return from_name<Enum>(value.get<std::string>()).value_or(Enum{});
}

Answer read_answer(const Json& json) {
  const auto reply = [&](const char* name) {
    return Reply{safe_text(json.at(name).at("brief")), safe_text(json.at(name).at("detail"))};
  };
  Answer answer{read_name<Tone>(json.at("tone")), reply("verdict"), reply("when"), reply("why")};
  for (const Json& action : json.at("actions")) answer.actions.push_back(safe_text(action));
  return answer;
}

JobRow read_glance(const Json& json) {
  JobRow glance{.key = safe_text(json.at("key")),
                .run = safe_text(json.at("run")),
                .name = safe_text(json.at("name")),
                .node = safe_text(json.at("node")),
                .user = safe_text(json.at("user")),
                .pid = static_cast<int>(std::min(read_figure<double>(json.at("pid")), 1e9)),
                .has_ended = json.at("ended").get<bool>(),
                .resource = safe_text(json.at("resource")),
                .verdict = read_name<Verdict>(json.at("verdict")),
                .used = read_figure<Bytes>(json.at("used_bytes")),
                .limit = read_optional<Bytes>(json.at("limit_bytes")),
                .growth = read_optional<BytesPerSecond>(json.at("growth_bytes_per_s")),
                .time_left = read_optional<Seconds>(json.at("eta_s")),
                .span = read_figure<Seconds>(json.at("span_s")),
                .place = safe_text(json.at("place")),
                .english = read_answer(json.at("answer").at("en")),
                .chinese = read_answer(json.at("answer").at("zh"))};
  for (const Json& size : json.at("history_bytes")) glance.history.push_back(read_figure<Bytes>(size));
  return glance;
}

}  // namespace
}  // namespace page

std::string overview_json(const Overview& overview) {
  page::Json jobs = page::Json::array();
  for (const JobRow& glance : overview.jobs) jobs.push_back(page::glance_json(glance));
  return page::compact({{"schema", page::overview_schema},
                        {"node", overview.node},
                        {"watcher", name_of(overview.watcher)},
                        {"redacted", overview.is_redacted},
                        {"stale", overview.is_stale},
                        {"total", overview.total},
                        {"jobs", jobs}});
}

std::optional<Overview> parse_overview(std::string_view text) {
  using page::Json;
  try {
    const Json json = Json::parse(text, [](int depth, auto&&...) { return depth <= page::deepest_overview; });
    Overview overview{.node = page::safe_text(json.at("node")),
                      .watcher = page::read_name<Watcher>(json.at("watcher")),
                      .is_redacted = json.at("redacted").get<bool>(),
                      .is_stale = json.at("stale").get<bool>(),
                      .total = static_cast<std::size_t>(page::read_figure<double>(json.at("total")))};
    for (const Json& job : json.at("jobs")) overview.jobs.push_back(page::read_glance(job));
    return overview;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace oomcast::report
