#include "report/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "data/outcome.hpp"
#include "report/json/values.hpp"

namespace oomcast::report {
namespace {

constexpr int overview_schema = 1;

// These bound the size of an overview, which the dashboard fetches every two seconds.
constexpr std::size_t history_parts = 64;
constexpr std::size_t most_overview_rows = 500;
constexpr std::size_t longest_job_name = 1000;

// These bound what is accepted from a server.
constexpr int deepest_overview = 8;
constexpr std::size_t longest_overview_text = 4000;

/// A row with only the fields that sorting needs, which are cheap to compute.
JobRow figures_of(const JobView& job) {
  JobRow row{.key = key_of(job.identity),
             .has_ended = job.has_ended || (job.report.run && job.report.run->state != RunState::running),
             .verdict = job.report.verdict()};
  if (const Resource* const resource = main_resource(job.report)) {
    row.used = resource->used;
    row.limit = resource->limit;
    row.growth = resource->forecast.growth;
    if (const auto& left = resource->forecast.time_left; left && !row.has_ended) row.time_left = left->expected;
  }
  return row;
}

Json job_row_json(const JobRow& row) {
  Json history = Json::array();
  for (const Bytes size : row.history) history.push_back(json_of(size));
  return {{"key", row.key},
          {"run", row.run},
          {"name", row.name},
          {"node", row.node},
          {"user", row.user},
          {"pid", row.pid},
          {"ended", row.has_ended},
          {"resource", row.resource},
          {"verdict", name_of(row.verdict)},
          {"used_bytes", json_of(row.used)},
          {"limit_bytes", json_of(row.limit)},
          {"growth_bytes_per_s", json_of(row.growth)},
          {"eta_s", json_of(row.time_left)},
          {"history_bytes", history},
          {"span_s", json_of(row.span)},
          {"place", row.place},
          {"answer", {{"en", json_of(row.english)}, {"zh", json_of(row.chinese)}}}};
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

/// An unknown name, which a later release may send, is read as the first enumerator.
template <typename Enum>
Enum read_name(const Json& value) {
  return from_name<Enum>(value.get<std::string>()).value_or(Enum{});
}

Assessment read_assessment(const Json& json) {
  const auto item = [&](const char* name) {
    return AssessmentItem{safe_text(json.at(name).at("brief")), safe_text(json.at(name).at("detail"))};
  };
  Assessment assessment{read_name<Tone>(json.at("tone")), item("verdict"), item("when"), item("why")};
  for (const Json& action : json.at("actions")) assessment.actions.push_back(safe_text(action));
  return assessment;
}

JobRow read_job_row(const Json& json) {
  JobRow row{.key = safe_text(json.at("key")),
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
             .english = read_assessment(json.at("answer").at("en")),
             .chinese = read_assessment(json.at("answer").at("zh"))};
  for (const Json& size : json.at("history_bytes")) row.history.push_back(read_figure<Bytes>(size));
  return row;
}

}  // namespace

std::string key_of(const JobIdentity& identity) { return identity.node + "/" + identity.id; }

std::string title_of(const JobView& job) {
  const JobIdentity& identity = job.identity;
  if (job.report.run && !job.report.run->command.empty())
    return shortened_command(job.report.run->command, longest_job_name);
  return identity.pod.empty() ? identity.id : fmt::format("{}/{}", identity.name_space, identity.pod);
}

JobRow job_row_of(const JobView& job) {
  const Report& report = job.report;
  JobRow row = figures_of(job);
  row.name = title_of(job);
  row.node = job.identity.node;
  row.user = job.identity.user;
  row.pid = report.run ? report.run->pid : 0;
  if (report.run && report.run->id == job.identity.id) row.run = report.run->id;
  row.english = assess(report, {Language::en});
  row.chinese = assess(report, {Language::zh});
  const Resource* const resource = main_resource(report);
  if (resource == nullptr) return row;
  row.resource = resource->series.id == host_memory ? "host" : resource->series.id.name();
  if (const auto curve = report.curve_of(resource->series.id)) {
    row.history = highs_of(*curve, history_parts);
    row.span = curve->last_sample().time - curve->start();
  }
  if (const Finding* const finding = main_finding(report, *resource)) {
    const auto& place = finding->place;
    row.place = place ? fmt::format("{}:{}", base_name(place->file), place->line) : finding->library;
  }
  return row;
}

bool is_more_urgent(const JobRow& a, const JobRow& b) {
  const auto sort_key = [](const JobRow& row) {
    const double share = row.limit > Bytes() ? row.used / row.limit.value_or(Bytes()) : 0;
    // In whole percent, so that healthy jobs do not keep changing places.
    return std::tuple(row.has_ended, row.time_left.value_or(Seconds::max()), row.verdict != Verdict::leak,
                      -std::floor(100 * share), std::string_view(row.key));
  };
  return sort_key(a) < sort_key(b);
}

Overview overview_of(const NodeSnapshot& snapshot, bool shows_code) {
  std::vector<std::pair<JobRow, const JobView*>> ranked;
  ranked.reserve(snapshot.jobs.size());
  for (const JobView& job : snapshot.jobs) ranked.emplace_back(figures_of(job), &job);
  std::ranges::sort(ranked, is_more_urgent, [](const auto& entry) -> const JobRow& { return entry.first; });
  ranked.resize(std::min(ranked.size(), most_overview_rows));

  Overview overview{
      .node = snapshot.node, .watcher = snapshot.watcher, .is_redacted = !shows_code, .total = snapshot.jobs.size()};
  for (const auto& [figures, job] : ranked)
    overview.jobs.push_back(shows_code ? job_row_of(*job) : job_row_of(without_code(*job)));
  return overview;
}

std::string overview_json(const Overview& overview) {
  Json jobs = Json::array();
  for (const JobRow& row : overview.jobs) jobs.push_back(job_row_json(row));
  return compact({{"schema", overview_schema},
                  {"node", overview.node},
                  {"watcher", name_of(overview.watcher)},
                  {"redacted", overview.is_redacted},
                  {"stale", overview.is_stale},
                  {"total", overview.total},
                  {"jobs", jobs}});
}

std::optional<Overview> parse_overview(std::string_view text) {
  try {
    const Json json = Json::parse(text, [](int depth, auto&&...) { return depth <= deepest_overview; });
    Overview overview{.node = safe_text(json.at("node")),
                      .watcher = read_name<Watcher>(json.at("watcher")),
                      .is_redacted = json.at("redacted").get<bool>(),
                      .is_stale = json.at("stale").get<bool>(),
                      .total = static_cast<std::size_t>(read_figure<double>(json.at("total")))};
    for (const Json& job : json.at("jobs")) overview.jobs.push_back(read_job_row(job));
    return overview;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

JobView without_code(const JobView& job) {
  const Report& whole = job.report;
  Report report{.run = whole.run,
                .resources = whole.resources,
                .gauges = whole.gauges,
                .curve_store = whole.curve_store,
                .hides_findings = true};
  if (report.run) report.run->command.clear();
  for (Resource& resource : report.resources) resource.series.labels.erase("limit_source");
  for (const Event& event : whole.events)
    report.events.push_back({.time = event.time, .kind = event.kind, .gpu_oom = event.gpu_oom});
  return {.identity = job.identity,
          .report = std::move(report),
          .is_left_to_run = job.is_left_to_run,
          .has_ended = job.has_ended};
}

Curves without_code(Curves curves) { return {.series = std::move(curves.series), .kinds = std::move(curves.kinds)}; }

}  // namespace oomcast::report
