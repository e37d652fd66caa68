#include "present/page/view_json.hpp"

#include <algorithm>

#include "core/outcome.hpp"
#include "core/text.hpp"
#include "present/comparison_text.hpp"
#include "present/glance.hpp"
#include "present/happenings.hpp"
#include "present/page/curve_json.hpp"
#include "present/page/finding_json.hpp"
#include "present/phrases.hpp"
#include "present/redaction.hpp"

namespace oomcast::present {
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
  const auto is_part = [](const Resource& resource) { return !resource.series.part_of.empty(); };
  const auto parts = static_cast<std::size_t>(std::ranges::count_if(report.resources, is_part));
  const Resource* const lead = resource_in_question(report);
  Json resources = Json::array();
  for (const Resource& resource : report.resources) {
    const Series& series = resource.series;
    const auto curve = curves.series.find(series.name);
    if (curve == curves.series.end()) continue;
    const auto label = series.labels.find(series.kind == Kind::gpu ? "model" : "limit_source");
    const Json json{
        {"name", series.name},
        {"part_of", series.part_of},
        {"subject", in_both([&](Tongue tongue) { return capitalised(subject_of(series, tongue)); })},
        {"label", label != series.labels.end() ? label->second : ""},
        {"gpu", series.kind == Kind::gpu},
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
  const auto english = happenings_of(report, most_happenings, {Language::en});
  const auto chinese = happenings_of(report, most_happenings, {Language::zh});
  Json happenings = Json::array();
  for (std::size_t i = 0; i < english.size(); ++i) {
    happenings.push_back({{"t", plain(english[i].time)},
                          {"tone", name_of(english[i].tone)},
                          {"resource", english[i].resource},
                          {"gpu", english[i].kind ? Json(english[i].kind == Kind::gpu) : Json()},
                          {"words", in_both([&](Tongue tongue) {
                             const Happening& said = (tongue.language == Language::zh ? chinese : english)[i];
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
          {"ending", in_both([&](Tongue tongue) { return ending_of(*run, tongue); })}};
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
            {"answer", in_both([&](Tongue tongue) { return plain(answer_for(report, tongue)); })},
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

Curves curves_in(const Report& report) { return report.chronicle ? report.chronicle->curves() : Curves(); }

Json groups_json(const Comparison& comparison, Tongue tongue) {
  Json groups = Json::array();
  for (const auto& [title, contrasts] : contrasts_of(comparison, tongue)) {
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
    const auto curve_in = [&](const Contender& run) {
      const auto curve = run.report.curve_of(change.series.name);
      return curve ? page::outline_json(*curve, page::points_for_parts(comparison.resources.size())) : Json();
    };
    resources.push_back(
        {{"name", change.series.name},
         {"subject", page::in_both([&](Tongue tongue) { return capitalised(subject_of(change.series, tongue)); })},
         {"before", curve_in(comparison.before)},
         {"after", curve_in(comparison.after)}});
  }
  return page::compact(
      {{"view", "comparison"},
       {"answer", page::in_both([&](Tongue tongue) { return page::plain(answer_for(comparison, tongue)); })},
       {"groups", page::in_both([&](Tongue tongue) { return page::groups_json(comparison, tongue); })},
       {"resources", resources}});
}

}  // namespace oomcast::present
