#include "report/text/live_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/units.hpp"
#include "data/outcome.hpp"
#include "explain/printer.hpp"
#include "report/text/text_chart.hpp"
#include "report/words/advice.hpp"
#include "report/words/answer.hpp"
#include "report/words/findings.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

/// What is free is worth a mention when it is under this share of the limit.
constexpr double notable_shortfall = 0.9;

/// The line of such a part would only repeat that of the whole.
bool is_only_part(const Resource& resource, const Report& report) {
  const auto is_sibling = [&](const Resource& each) { return each.series.id.is_part_of(resource.series.id.whole()); };
  return resource.series.id.is_part() && std::ranges::count_if(report.resources, is_sibling) == 1;
}

}  // namespace

std::string gpu_list(const std::vector<std::string>& models) {
  std::string list;
  for (auto model = models.begin(); model != models.end(); ++model) {
    if (std::find(models.begin(), model, *model) != model) continue;
    list += fmt::format("{}{} x {}", list.empty() ? "" : ", ", std::ranges::count(models, *model), *model);
  }
  return list;
}

std::string start_line(const StartInfo& setting) {
  std::string host = "host limit unknown";
  if (setting.limit) {
    const bool short_of_it = setting.free && *setting.free < notable_shortfall * *setting.limit;
    host = fmt::format("host limit {} ({}{})", format_size(*setting.limit), setting.limit_source,
                       short_of_it ? fmt::format("; {} free now", format_size(*setting.free)) : "");
  }
  const std::string gpus = setting.gpu_models.empty() ? setting.gpu_problem + ", so watching the host only"
                                                      : "GPUs: " + gpu_list(setting.gpu_models);
  return notice_line(host + "; " + gpus);
}

std::string stamped_line(std::chrono::system_clock::time_point time, std::string_view text) {
  return fmt::format("oomcast {} {}\n", local_time(time, "%T"), text);
}

std::string notice_line(std::string_view notice) { return fmt::format("oomcast: {}\n", notice); }

std::string advice_lines(const Advice& advice) { return notice_line(describe(advice)); }

std::string summary_lines(const Report& report, bool recorded, const Style& style) {
  if (!report.run) return {};
  const Run& run = *report.run;
  const std::string outcome = style.paint(run.exit.oom_killed ? Tone::bad : Tone::plain, outcome_of(run));
  const bool killed_otherwise = run.exit.signal == SIGKILL && !run.exit.oom_killed;
  std::string text = notice_line(fmt::format("the job {} after {}{}", outcome, format_duration(run.duration),
                                             killed_otherwise ? "; the kernel counted no OOM kill" : ""));
  // A job that oomcast has ended early may exit with 0 all the same.
  const auto action = std::ranges::find_if(report.events.rbegin(), report.events.rend(), &Event::is_our_doing);
  if (action != report.events.rend()) text += "  " + describe(*action, style) + "\n";
  const Resource* const charted = resource_in_question(report);
  for (const Resource& resource : report.resources) {
    if (!resource.is_notable() || is_only_part(resource, report)) continue;
    text += fmt::format("  {}: peak {}{}; {}\n", subject_of(resource.series), format_size(resource.peak),
                        resource.limit ? " of " + format_size(*resource.limit) : "", describe(resource, report, style));
    if (&resource == charted) text += chart_lines(report, resource, style.has_unicode());
  }
  // The job may have printed the error, which would make it look fatal to a reader, and to `explain`.
  if (std::ranges::any_of(report.events, &Event::was_caught) && fatal_gpu_oom(report) == nullptr)
    text += fmt::format("  a GPU allocation failed{}\n", caught_remark);
  text += brief_findings(report.findings) + explain::root_cause_lines(report.explanation, style);
  const bool has_news = !std::ranges::all_of(report.events, &Event::was_caught);
  if (recorded && (report.leaks() || has_news || !report.explanation.problems.empty()))
    text += fmt::format("  details: oomcast report {}\n", run.id);
  return text;
}

}  // namespace oomcast::report
