#include "report/html/view_json.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "data/outcome.hpp"
#include "report/text/comparison_text.hpp"
#include "report/words/advice.hpp"
#include "report/words/findings.hpp"
#include "report/words/job_row.hpp"
#include "report/words/phrases.hpp"
#include "report/words/redaction.hpp"
#include "report/words/timeline.hpp"

namespace oomcast::report::page {
namespace {

/// A point of a whole takes up to 60 bytes, and one of a part 24. A page has three sorts of parts.
constexpr std::size_t points_of_wholes = 16'384;
constexpr std::size_t points_of_parts = 16'384;
constexpr std::size_t longest_phase = 40;

template <typename Pick>
Json column_of(const Curve& curve, const Pick& pick) {
  Json column = Json::array();
  for (const CurvePoint& stretch : curve.points()) column.push_back(pick(stretch));
  return column;
}

Json outline_of(const Curve& curve) {
  return {{"t", column_of(curve, [](const CurvePoint& each) { return plain(each.time); })},
          {"high", column_of(curve, [](const CurvePoint& each) { return plain(each.high); })},
          {"start", plain(curve.start())},
          {"end", plain(curve.last_sample().time)},
          {"last", plain(curve.last_sample().low)}};
}

}  // namespace

Json outline_json(const Curve& curve, std::size_t most) { return outline_of(curve.thinned(most)); }

Json curve_json(const Curve& curve, std::size_t most) {
  const Curve thin = curve.thinned(most);
  Json json = outline_of(thin);
  json["low"] = column_of(thin, [](const CurvePoint& each) { return plain(each.low); });
  json["limit"] =
      column_of(thin, [](const CurvePoint& each) { return each.limit > Bytes() ? plain(each.limit) : Json(); });
  json["step"] = column_of(thin, [](const CurvePoint& each) { return each.step >= 0 ? Json(each.step) : Json(); });
  return json;
}

std::size_t points_for_wholes(std::size_t count) { return points_of_wholes / std::max<std::size_t>(count, 1); }
std::size_t points_for_parts(std::size_t count) { return points_of_parts / std::max<std::size_t>(count, 1); }

Json kinds_json(const Curves& curves) {
  Json kinds = Json::array();
  for (const auto& [key, curve] : curves.kinds) {
    kinds.push_back({{"of", key.first.name()},
                     {"name", key.second},
                     {"curve", outline_json(curve, points_for_parts(curves.kinds.size()))}});
  }
  return kinds;
}

Json processes_json(const Curves& curves) {
  Json processes = Json::array();
  for (const auto& [key, process] : curves.processes) {
    const Curve& curve = process.curve;
    processes.push_back({{"pid", process.last.pid},
                         {"name", process.last.name},
                         {"growth", plain(late_slope_of(curve))},
                         {"curve", outline_json(curve, points_for_parts(curves.processes.size()))}});
  }
  return processes;
}

Json phases_json(const Curves& curves) {
  Json phases = Json::array();
  for (const auto& [time, name] : curves.phases)
    phases.push_back({{"t", plain(time)}, {"name", shortened(name, longest_phase)}});
  return phases;
}

namespace {

constexpr std::size_t most_page_findings = 24;
/// The name of a C++ template can fill pages.
constexpr std::size_t longest_frame_text = 240;

class FrameTable {
 public:
  std::size_t number_of(const Frame& frame) {
    const std::string name = frame.is_native() ? symbol_of(frame) : frame.function;
    const std::string place(base_name(frame.is_native() ? frame.module : frame.file));
    // Two calls from one native function are one box, as they cannot be told apart.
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
  return {{"cause", capitalised(std::string(cause_phrase(finding.cause, translator)))},
          {"subject", subject_of(finding, translator)},
          {"share", share_text(finding, translator)},
          {"facts", facts},
          {"advice", advice}};
}

}  // namespace

Json findings_json(const Report& report) {
  FrameTable table;
  Json findings = Json::array();
  for (const Finding& finding :
       std::span(report.findings).first(std::min(report.findings.size(), most_page_findings))) {
    Json stacks = Json::array();
    for (const auto& [frames, growth] : finding.stacks) {
      Json numbers = Json::array();
      for (const Frame& frame : frames) numbers.push_back(table.number_of(frame));
      stacks.push_back({{"frames", numbers}, {"growth", plain(growth)}});
    }
    findings.push_back({{"resource", finding.resource.name()},
                        {"growth", plain(finding.growth)},
                        {"words", in_both([&](Translator translator) { return words_of(finding, translator); })},
                        {"source", source_json(report.source_of(finding))},
                        {"stacks", stacks}});
  }
  return {{"findings", findings}, {"frames", table.frames()}};
}

}  // namespace oomcast::report::page

namespace oomcast::report {
namespace page {
namespace {

constexpr std::size_t most_happenings = 200;
constexpr std::size_t most_notices = 50;
constexpr std::size_t longest_title = 4000;

Json forecast_json(const Forecast& forecast, Verdict verdict) {
  const auto& left = forecast.time_left;
  return {
      {"verdict", name_of(verdict)},
      {"growth", plain(forecast.growth)},
      {"eta", left ? Json{{"expected", plain(left->expected)}, {"low", plain(left->low)}, {"high", plain(left->high)}}
                   : Json()}};
}

Json resources_json(const Report& report, const Curves& curves) {
  const auto is_part = [](const Resource& resource) { return resource.series.id.is_part(); };
  const auto parts = static_cast<std::size_t>(std::ranges::count_if(report.resources, is_part));
  const Resource* const lead = resource_in_question(report);
  Json resources = Json::array();
  for (const Resource& resource : report.resources) {
    const Series& series = resource.series;
    const auto curve = curves.series.find(series.id);
    if (curve == curves.series.end()) continue;
    const auto label = series.labels.find(series.id.kind() == Kind::gpu ? "model" : "limit_source");
    const Json json{
        {"name", series.id.name()},
        {"part_of", series.id.whole_name()},
        {"subject", in_both([&](Translator translator) { return capitalised(subject_of(series, translator)); })},
        {"label", label != series.labels.end() ? label->second : ""},
        {"gpu", series.id.kind() == Kind::gpu},
        {"notable", resource.is_notable()},
        {"critical", resource.level() == Level::critical},
        {"ran_out", &resource == lead && fatal_kind(report)},
        {"used", plain(resource.used)},
        {"peak", plain(resource.peak)},
        {"limit", plain(resource.limit)},
        {"forecast", forecast_json(resource.forecast, cautious_verdict(report, resource))},
        {"curve", is_part(resource) ? outline_json(curve->second, points_for_parts(parts))
                                    : curve_json(curve->second, points_for_wholes(report.resources.size() - parts))}};
    resources.insert(&resource == lead ? resources.begin() : resources.end(), json);
  }
  return resources;
}

Json happenings_json(const Report& report) {
  const auto english = timeline_of(report, most_happenings, {Language::en});
  const auto chinese = timeline_of(report, most_happenings, {Language::zh});
  Json happenings = Json::array();
  for (std::size_t i = 0; i < english.size(); ++i) {
    happenings.push_back({{"t", plain(english[i].time)},
                          {"tone", name_of(english[i].tone)},
                          {"resource", english[i].resource},
                          {"gpu", english[i].kind ? Json(english[i].kind == Kind::gpu) : Json()},
                          {"words", in_both([&](Translator translator) {
                             const TimelineEntry& said = (translator.language == Language::zh ? chinese : english)[i];
                             return Json{{"label", said.label}, {"text", said.text}};
                           })}});
  }
  return happenings;
}

Json run_json(const std::optional<Run>& run) {
  if (!run) return {};
  return {{"id", run->id},
          {"host", run->host},
          {"pid", run->pid},
          {"started", run->started.time_since_epoch().count()},
          {"ending", in_both([&](Translator translator) { return ending_of(*run, translator); })}};
}

Json failure_json(const Explanation& explanation) {
  const auto& [problems, warnings, unexplained] = explanation;
  if (problems.empty() && !unexplained) return {};
  const Problem& root = problems.empty() ? *unexplained : problems.front();
  return {{"summary", root.summary},
          {"evidence", root.evidence},
          {"notes", Json::array({root.arithmetic, root.history, root.advice})}};
}

std::string report_view(const Report& report, const std::string& name, const Curves& curves) {
  const std::span notices = std::span(report.notices).first(std::min(report.notices.size(), most_notices));
  Json view{{"view", "report"},
            {"name", shortened(name, longest_title)},
            {"run", run_json(report.run)},
            {"ran_out", fatal_kind(report).has_value()},
            {"answer", in_both([&](Translator translator) { return plain(answer_for(report, translator)); })},
            {"resources", resources_json(report, curves)},
            {"happenings", happenings_json(report)},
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
  for (const auto& [title, contrasts] : contrasts_of(comparison, translator)) {
    Json rows = Json::array();
    for (const auto& [label, before, after] : contrasts) {
      rows.push_back(
          Json::array({capitalised(label), shortened(before, longest_title), shortened(after, longest_title)}));
    }
    groups.push_back({{"title", capitalised(title)}, {"rows", rows}});
  }
  return groups;
}

}  // namespace
}  // namespace page

std::string view_json(const Report& report, const std::string& name) {
  return page::report_view(report, report.run ? report.run->command : name, page::curves_in(report));
}

std::string view_json(const JobView& job, bool shows_code) {
  if (shows_code) return page::report_view(job.report, title_of(job), page::curves_in(job.report));
  const JobView redacted = without_code(job);
  return page::report_view(redacted.report, title_of(redacted), without_code(page::curves_in(redacted.report)));
}

std::string view_json(const Comparison& comparison) {
  using page::Json;
  Json resources = Json::array();
  for (const ResourceChange& change : comparison.resources) {
    const auto curve_in = [&](const ComparedRun& run) {
      const auto curve = run.report.curve_of(change.series.id);
      return curve ? page::outline_json(*curve, page::points_for_parts(comparison.resources.size())) : Json();
    };
    resources.push_back({{"name", change.series.id.name()},
                         {"subject", page::in_both([&](Translator translator) {
                            return capitalised(subject_of(change.series, translator));
                          })},
                         {"before", curve_in(comparison.before)},
                         {"after", curve_in(comparison.after)}});
  }
  return page::compact(
      {{"view", "comparison"},
       {"answer",
        page::in_both([&](Translator translator) { return page::plain(answer_for(comparison, translator)); })},
       {"groups", page::in_both([&](Translator translator) { return page::groups_json(comparison, translator); })},
       {"resources", resources}});
}

}  // namespace oomcast::report
