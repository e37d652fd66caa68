#include "report/text/model_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/units.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::report {
namespace {

std::string percent(std::optional<double> share, int decimals = 1) {
  return share ? fmt::format("{:.{}f}%", 100 * *share, decimals) : "-";
}

std::string scores_table(std::span<const Score> scores) {
  const auto line = [](const auto&... cells) {
    return fmt::format(fmt::runtime("  {:<26}  {:>8}  {:>6}  {:>6}  {:>7}  {:>10}  {:>8}\n"), cells...);
  };
  std::string text = line("", "ACCURACY", "CAUGHT", "FALSE", "LEAD", "TIME ERROR", "COVERAGE");
  for (const Score& score : scores) {
    text +=
        line(score.name, percent(score.accuracy()), percent(score.caught_share()), percent(score.false_share()),
             score.lead ? format_duration(*score.lead) : "-", percent(score.time_error, 0), percent(score.coverage, 0));
  }
  return text;
}

std::string cases_of(const Score& score) {
  return fmt::format("{} leaking and {} healthy cases", score.leaks, score.healthy);
}

std::string profile_text(const ModelInventory::ProfileEntry& entry) {
  const std::string& project = entry.profile.project;
  std::string text =
      fmt::format("  {}\n    {}\n    in {}\n", entry.profile.job,
                  project.empty() ? "not used, because it names no project" : "of the project " + project, entry.file);
  std::map<std::string, std::pair<int, const RunPattern*>> by_gpu;
  for (const RunPattern& run : entry.profile.runs) by_gpu[run.gpu_model] = {by_gpu[run.gpu_model].first + 1, &run};
  for (const auto& [gpu, runs] : by_gpu) {
    const auto& [count, latest] = runs;
    text += fmt::format("    {} run{} {}; the latest:\n", count, count == 1 ? "" : "s",
                        gpu.empty() ? "without a GPU" : "on " + gpu);
    for (const auto& [name, pattern] : latest->memory) {
      text += fmt::format("      {}: warm after {}, plateau {}, peak {}{}\n", name, format_duration(pattern.warm_up),
                          format_size(pattern.plateau), format_size(pattern.peak),
                          pattern.period ? ", period " + format_duration(*pattern.period) : "");
    }
  }
  return text;
}

std::string warnings_text(std::vector<Shadow::CandidateAlert> alerts) {
  std::erase_if(alerts, [](const Shadow::CandidateAlert& alert) { return alert.level < Level::warning; });
  if (alerts.empty()) return "no warning";
  const Shadow::CandidateAlert& first = alerts.front();
  return fmt::format("first warning at {}, predicting that memory runs out at {} {}; {} in all", clock_text(first.time),
                     clock_text(first.time + first.forecast.time_left.value_or(TimeLeft()).expected),
                     engine_of(first.forecast), alerts.size());
}

}  // namespace

std::string evaluation_text(const Evaluation& evaluation) {
  const std::string source = evaluation.traces > 0 ? fmt::format("made of {} traces", evaluation.traces) : "generated";
  std::string text =
      fmt::format("Model {} on {}, {}:\n", evaluation.model, cases_of(evaluation.scores.front()), source) +
      scores_table(evaluation.scores);
  if (const auto& paths = evaluation.paths) {
    text +=
        fmt::format("The next 5 min of a leak: error {} of the free memory, {} of the rise predicted, coverage {}.\n",
                    percent(paths->error, 2), percent(paths->rise, 0), percent(paths->coverage, 0));
  }
  return text;
}

std::string comparisons_text(std::span<const ModelComparison> comparisons) {
  std::string text;
  for (const auto& [traces, active, candidate, is_no_worse] : comparisons) {
    text += fmt::format("On the {} ({}), the candidate is {}:\n", traces, cases_of(active),
                        is_no_worse ? "no worse" : "worse") +
            scores_table(std::array{active, candidate});
  }
  return text;
}

std::string inventory_text(const ModelInventory& inventory) {
  std::string text = fmt::format("{:<12}  {:<9}  {}\n", "MODEL", "ROLE", "ORIGIN");
  for (const auto& model : inventory.models) {
    text += fmt::format("{:<12}  {:<9}  {}\n", model.id, name_of(model.role),
                        model.problem.empty() ? model.origin : model.problem);
  }
  if (!inventory.profiles.empty()) text += "\nJob profiles:\n";
  for (const auto& entry : inventory.profiles) text += profile_text(entry);
  return text;
}

std::string shadow_text(const Report& report) {
  if (!report.shadow) return {};
  const Shadow& shadow = *report.shadow;
  std::string text =
      fmt::format("\nThe candidate model {} ran in shadow mode beside {}:\n", shadow.candidate, shadow.active);
  for (const Resource& resource : report.resources) {
    if (resource.series.id.is_part()) continue;
    std::vector<Shadow::CandidateAlert> by_active;
    by_active.reserve(resource.alerts.size());
    for (const Alert& alert : resource.alerts) by_active.push_back({{}, alert.time, alert.level, alert.forecast});
    auto by_candidate = shadow.alerts;
    std::erase_if(by_candidate,
                  [&](const Shadow::CandidateAlert& alert) { return alert.resource != resource.series.id; });
    text += fmt::format("  {}\n    active:    {}\n    candidate: {}\n", resource.series.id.title(),
                        warnings_text(by_active), warnings_text(by_candidate));
  }
  return text;
}

}  // namespace oomcast::report
