#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "data/outcome.hpp"
#include "report/html/page.hpp"
#include "report/json/values.hpp"
#include "report/overview.hpp"
#include "report/text/comparison_text.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

// These limits keep the page of a week-long job with 8 GPUs under 3 MB.

/// The points that all curves of one group share. The groups are whole resources, parts of GPUs, processes and kinds of
/// memory. A point of a whole resource takes up to 60 bytes, and any other point 24.
constexpr std::size_t points_per_group = 16'384;
constexpr std::size_t most_page_findings = 24;
constexpr std::size_t most_page_alerts = 200;
constexpr std::size_t most_notices = 50;
constexpr std::size_t longest_title = 4000;
constexpr std::size_t longest_phase = 40;
constexpr std::size_t longest_frame_text = 240;  ///< The name of a C++ template can fill pages.

/// The result of `translate` in each language, since the reader of a page can switch between them.
template <typename Translate>
Json in_both(const Translate& translate) {
  return {{"en", translate(Translator{Language::en})}, {"zh", translate(Translator{Language::zh})}};
}

Json subject_json(const Series& series) {
  return in_both([&](Translator translator) { return capitalised(series.id.title(translator)); });
}

enum class CurveColumns : std::uint8_t { highs, all };

/// A curve, thinned to its share of the points of a group of `group_size` curves. Thinning loses no peak.
Json curve_json(const Curve& full_curve, std::size_t group_size, CurveColumns columns = CurveColumns::highs) {
  const Curve curve = full_curve.thinned(points_per_group / std::max<std::size_t>(group_size, 1));
  const auto column = [&](const auto& value_of) {
    Json values = Json::array();
    for (const CurvePoint& point : curve.points()) values.push_back(value_of(point));
    return values;
  };
  Json json{{"t", column([](const CurvePoint& point) { return json_of(point.time); })},
            {"high", column([](const CurvePoint& point) { return json_of(point.high); })},
            {"start", json_of(curve.start())},
            {"end", json_of(curve.last_sample().time)},
            {"last", json_of(curve.last_sample().low)}};
  if (columns == CurveColumns::highs) return json;
  json["low"] = column([](const CurvePoint& point) { return json_of(point.low); });
  json["limit"] = column([](const CurvePoint& point) { return point.limit > Bytes() ? json_of(point.limit) : Json(); });
  json["step"] = column([](const CurvePoint& point) { return point.step >= 0 ? Json(point.step) : Json(); });
  return json;
}

Json kinds_json(const Curves& curves) {
  Json kinds = Json::array();
  for (const auto& [key, curve] : curves.kinds) {
    kinds.push_back(
        {{"of", key.first.name()}, {"name", key.second}, {"curve", curve_json(curve, curves.kinds.size())}});
  }
  return kinds;
}

Json processes_json(const Curves& curves) {
  Json processes = Json::array();
  for (const auto& [key, process] : curves.processes) {
    const Curve& curve = process.curve;
    processes.push_back({{"pid", process.last.pid},
                         {"name", process.last.name},
                         {"growth", json_of(late_slope_of(curve))},
                         {"curve", curve_json(curve, curves.processes.size())}});
  }
  return processes;
}

Json phases_json(const Curves& curves) {
  Json phases = Json::array();
  for (const auto& [time, name] : curves.phases)
    phases.push_back({{"t", json_of(time)}, {"name", shortened(name, longest_phase)}});
  return phases;
}

/// Numbers the distinct frames, so that a page holds the text of each frame once.
class FrameTable {
 public:
  std::size_t number_of(const Frame& frame) {
    const std::string name = frame.is_native() ? symbol_of(frame) : frame.function;
    const std::string place(base_name(frame.is_native() ? frame.module : frame.file));
    // Two calls from one native function are one box in the flame graph, as they cannot be told apart.
    const auto [known, is_new] = numbers_.try_emplace(frame_text(frame), frames_.size());
    if (is_new) {
      frames_.push_back({{"name", shortened(name, longest_frame_text)},
                         {"place", frame.is_native() ? place : fmt::format("{}:{}", place, frame.line)},
                         {"native", frame.is_native()}});
    }
    return known->second;
  }

  [[nodiscard]] const Json& frames() const { return frames_; }

 private:
  std::map<std::string, std::size_t> numbers_;
  Json frames_ = Json::array();
};

Json source_json(const SourceLines* source) {
  if (source == nullptr) return {};
  return {{"file", source->file},
          {"line", source->line},
          {"first", source->first_line},
          {"lines", source->lines},
          {"changed", source->is_newer_than_job}};
}

Json words_of(const Finding& finding, Translator translator) {
  Json facts = Json::array();
  for (const auto& [label, value] : facts_of(finding, translator)) facts.push_back(Json::array({label, value}));
  Json advice = Json::array();
  for (const Advice& each : finding.advice) advice.push_back(describe(each, translator));
  return {{"cause", capitalised(cause_phrase(finding.cause, translator))},
          {"subject", finding.resource.title(translator)},
          {"share", share_text(finding, translator)},
          {"facts", facts},
          {"advice", advice}};
}

/// `findings`, and the `frames` that their stacks refer to by number.
Json findings_json(const Report& report) {
  FrameTable table;
  Json findings = Json::array();
  for (const Finding& finding :
       std::span(report.findings).first(std::min(report.findings.size(), most_page_findings))) {
    Json stacks = Json::array();
    for (const auto& [frames, growth] : finding.stacks) {
      Json numbers = Json::array();
      for (const Frame& frame : frames) numbers.push_back(table.number_of(frame));
      stacks.push_back({{"frames", numbers}, {"growth", json_of(growth)}});
    }
    findings.push_back({{"resource", finding.resource.name()},
                        {"growth", json_of(finding.growth)},
                        {"words", in_both([&](Translator translator) { return words_of(finding, translator); })},
                        {"source", source_json(report.source_of(finding))},
                        {"stacks", stacks}});
  }
  return {{"findings", findings}, {"frames", table.frames()}};
}

/// The main resource comes first.
Json resources_json(const Report& report, const Curves& curves) {
  const auto is_part = [](const Resource& resource) { return resource.series.id.is_part(); };
  const auto parts = static_cast<std::size_t>(std::ranges::count_if(report.resources, is_part));
  const Resource* const lead = main_resource(report);
  Json resources = Json::array();
  for (const Resource& resource : report.resources) {
    const Series& series = resource.series;
    const auto curve = curves.series.find(series.id);
    if (curve == curves.series.end()) continue;
    const auto label = series.labels.find(series.id.kind() == Kind::gpu ? "model" : "limit_source");
    const Verdict verdict = resource.forecast.verdict;
    const Json json{
        {"name", series.id.name()},
        {"part_of", series.id.whole_name()},
        {"subject", subject_json(series)},
        {"label", label != series.labels.end() ? label->second : ""},
        {"gpu", series.id.kind() == Kind::gpu},
        {"notable", resource.is_notable()},
        {"critical", resource.level() == Level::critical},
        {"ran_out", &resource == lead && fatal_kind(report)},
        {"used", json_of(resource.used)},
        {"peak", json_of(resource.peak)},
        {"limit", json_of(resource.limit)},
        {"verdict", name_of(verdict)},
        {"verdict_text", in_both([&](Translator translator) { return verdict_text(verdict, translator); })},
        {"forecast", json_of(resource.forecast)},
        {"curve", is_part(resource) ? curve_json(curve->second, parts)
                                    : curve_json(curve->second, report.resources.size() - parts, CurveColumns::all)}};
    resources.insert(&resource == lead ? resources.begin() : resources.end(), json);
  }
  return resources;
}

Json alerts_json(const Report& report) {
  const auto english = timeline_of(report, most_page_alerts, {Language::en});
  const auto chinese = timeline_of(report, most_page_alerts, {Language::zh});
  Json alerts = Json::array();
  for (std::size_t i = 0; i < english.size(); ++i) {
    alerts.push_back({{"t", json_of(english[i].time)},
                      {"tone", name_of(english[i].tone)},
                      {"resource", english[i].resource},
                      {"gpu", english[i].kind ? Json(english[i].kind == Kind::gpu) : Json()},
                      {"words", in_both([&](Translator translator) {
                         const TimelineEntry& entry = (translator.language == Language::zh ? chinese : english)[i];
                         return Json{{"label", entry.label}, {"text", entry.text}};
                       })}});
  }
  return alerts;
}

Json run_json(const std::optional<Run>& run) {
  if (!run) return {};
  return {{"id", run->id},
          {"host", run->host},
          {"pid", run->pid},
          {"started", run->started.time_since_epoch().count()},
          {"ending", in_both([&](Translator translator) { return ending_sentence(*run, translator); })}};
}

Json failure_json(const Explanation& explanation) {
  const Problem* const root = root_problem(explanation);
  if (root == nullptr) return {};
  return {{"summary", root->summary},
          {"evidence", root->evidence},
          {"notes", Json::array({root->arithmetic, root->history, root->advice})}};
}

std::string report_view(const Report& report, const std::string& name, const Curves& curves) {
  const std::span notices = std::span(report.notices).first(std::min(report.notices.size(), most_notices));
  Json view{{"view", "report"},
            {"name", shortened(name, longest_title)},
            {"run", run_json(report.run)},
            {"ran_out", fatal_kind(report).has_value()},
            {"assessment", in_both([&](Translator translator) { return json_of(assess(report, translator)); })},
            {"resources", resources_json(report, curves)},
            {"alerts", alerts_json(report)},
            {"phases", phases_json(curves)},
            {"processes", processes_json(curves)},
            {"lacks_processes", curves.lacks_processes},
            {"kinds", kinds_json(curves)},
            {"failure", failure_json(report.explanation)},
            {"environment", report.environment},
            {"notices", std::vector(notices.begin(), notices.end())}};
  view.update(findings_json(report));
  return compact(view);
}

Curves curves_in(const Report& report) { return report.curve_store ? report.curve_store->curves() : Curves(); }

Json groups_json(const Comparison& comparison, Translator translator) {
  Json groups = Json::array();
  for (const auto& [title, compared] : comparison_table(comparison, translator)) {
    Json rows = Json::array();
    for (const auto& [label, before, after] : compared) {
      rows.push_back(
          Json::array({capitalised(label), shortened(before, longest_title), shortened(after, longest_title)}));
    }
    groups.push_back({{"title", capitalised(title)}, {"rows", rows}});
  }
  return groups;
}

}  // namespace

std::string view_json(const Report& report, const std::string& name) {
  return report_view(report, report.run ? report.run->command : name, curves_in(report));
}

std::string view_json(const JobView& job, bool shows_code) {
  if (shows_code) return report_view(job.report, title_of(job), curves_in(job.report));
  const JobView redacted = without_code(job);
  return report_view(redacted.report, title_of(redacted), without_code(curves_in(redacted.report)));
}

std::string view_json(const Comparison& comparison) {
  Json resources = Json::array();
  for (const ResourceChange& change : comparison.resources) {
    const auto curve_in = [&](const ComparedRun& run) {
      const auto curve = run.report.curve_of(change.series.id);
      return curve ? curve_json(*curve, comparison.resources.size()) : Json();
    };
    resources.push_back({{"name", change.series.id.name()},
                         {"subject", subject_json(change.series)},
                         {"before", curve_in(comparison.before)},
                         {"after", curve_in(comparison.after)}});
  }
  return compact(
      {{"view", "comparison"},
       {"assessment", in_both([&](Translator translator) { return json_of(assess(comparison, translator)); })},
       {"groups", in_both([&](Translator translator) { return groups_json(comparison, translator); })},
       {"resources", resources}});
}

}  // namespace oomcast::report
