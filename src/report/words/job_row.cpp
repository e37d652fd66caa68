#include "report/words/job_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "data/outcome.hpp"
#include "report/words/phrases.hpp"
#include "report/words/redaction.hpp"

namespace oomcast::report {
namespace {

constexpr std::size_t history_parts = 64;
constexpr std::size_t most_glances = 500;
constexpr std::size_t longest_job_name = 1000;

/// The figures alone, which are enough to sort by.
JobRow figures_of(const JobView& job) {
  JobRow glance{.key = key_of(job.identity),
                .has_ended = job.has_ended || (job.report.run && job.report.run->state != RunState::running),
                .verdict = job.report.verdict()};
  if (const Resource* const resource = resource_in_question(job.report)) {
    glance.used = resource->used;
    glance.limit = resource->limit;
    glance.growth = resource->forecast.growth;
    if (const auto& left = resource->forecast.time_left; left && !glance.has_ended) glance.time_left = left->expected;
  }
  return glance;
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
  JobRow glance = figures_of(job);
  glance.name = title_of(job);
  glance.node = job.identity.node;
  glance.user = job.identity.user;
  glance.pid = report.run ? report.run->pid : 0;
  if (report.run && report.run->id == job.identity.id) glance.run = report.run->id;
  glance.english = answer_for(report, {Language::en});
  glance.chinese = answer_for(report, {Language::zh});
  const Resource* const resource = resource_in_question(report);
  if (resource == nullptr) return glance;
  if (glance.verdict == Verdict::stable && unjudged_rise(report, *resource)) glance.verdict = Verdict::unknown;
  glance.resource = resource->series.id == host_memory ? "host" : resource->series.id.name();
  if (const auto curve = report.curve_of(resource->series.id)) {
    glance.history = highs_of(*curve, history_parts);
    glance.span = curve->last_sample().time - curve->start();
  }
  if (const Finding* const finding = main_finding(report, *resource)) {
    const auto& place = finding->place;
    glance.place = place ? fmt::format("{}:{}", base_name(place->file), place->line) : finding->library;
  }
  return glance;
}

bool is_more_pressing(const JobRow& a, const JobRow& b) {
  const auto calm = [](const JobRow& glance) {
    const double share = glance.limit > Bytes() ? glance.used / glance.limit.value_or(Bytes()) : 0;
    // In whole percent, so that healthy jobs do not keep changing places.
    return std::tuple(glance.has_ended, glance.time_left.value_or(Seconds::max()), glance.verdict != Verdict::leak,
                      -std::floor(100 * share), std::string_view(glance.key));
  };
  return calm(a) < calm(b);
}

Overview overview_of(const NodeSnapshot& board, bool shows_code) {
  std::vector<std::pair<JobRow, const JobView*>> ranked;
  ranked.reserve(board.jobs.size());
  for (const JobView& job : board.jobs) ranked.emplace_back(figures_of(job), &job);
  std::ranges::sort(ranked, is_more_pressing, [](const auto& entry) -> const JobRow& { return entry.first; });
  ranked.resize(std::min(ranked.size(), most_glances));

  Overview overview{
      .node = board.node, .watcher = board.watcher, .is_redacted = !shows_code, .total = board.jobs.size()};
  for (const auto& [figures, job] : ranked)
    overview.jobs.push_back(shows_code ? job_row_of(*job) : job_row_of(without_code(*job)));
  return overview;
}

}  // namespace oomcast::report
