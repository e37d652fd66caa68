#include "run/post_mortem.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "data/outcome.hpp"
#include "explain/card_arithmetic.hpp"
#include "explain/explainer.hpp"
#include "explain/verdict.hpp"
#include "report/words/phrases.hpp"

namespace oomcast::run {
namespace {

/// Only the end of a longer file is read, since the job's exit waits for this.
constexpr off_t most_read = 8U << 20U;
/// A job that is younger than this has spent most of its time loading.
constexpr Seconds shortest_history = 2min;

/// Lines past the `own_lines` of the file are the hook's.
void renumber(Explanation& explanation, std::optional<std::int64_t> lines_before, std::int64_t own_lines) {
  const auto shift = [&](Problem& problem) {
    problem.line = problem.line && problem.line <= own_lines && lines_before
                       ? std::optional(*problem.line + *lines_before)
                       : std::nullopt;
  };
  std::ranges::for_each(explanation.problems, shift);
  std::ranges::for_each(explanation.warnings, shift);
  if (explanation.unexplained) shift(*explanation.unexplained);
}

std::optional<Explanation> explained(explain::Explainer& explainer, std::string text,
                                     const std::optional<GpuOom>& event) {
  try {
    return explainer.explain(logs::Input::of("standard error", std::move(text)), true, event);
  } catch (const UserError&) {
    return std::nullopt;  // The job may write anything there.
  }
}

void put_kill_first(Explanation& explanation, const explain::Signatures& signatures) {
  Problem kill = explain::problem_of_kind("host-oom", signatures);
  kill.evidence = "the kernel counted an OOM kill in the job";
  std::erase_if(explanation.problems, [&](const Problem& each) { return each.kind == kill.kind; });
  explanation.problems.insert(explanation.problems.begin(), std::move(kill));
  explanation.unexplained.reset();
}

bool is_gpu_oom(const Problem& problem) { return problem.kind.starts_with(explain::full_card_kind); }

bool is_about(const Problem& problem, const Series& series) {
  if (problem.kind == "gpu-oom" || problem.kind == "gpu-oom-fragmentation") return series.id.is_gpu_usage();
  if (problem.kind == "shm-exhausted") return series.id.type == SeriesType::shm;
  return problem.kind == "host-oom" && series.id.kind() == Kind::host && !series.id.is_part();
}

}  // namespace

PostMortem::PostMortem(std::vector<std::filesystem::path> signature_files, const Masker& masker)
    : signature_files_(std::move(signature_files)), masker_(&masker) {
  if (struct stat status{}; ::fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode)) start_ = status.st_size;
}

PostMortem::Tail PostMortem::read_standard_error() const {
  // The descriptor itself is only for writing, and its position is the job's.
  const Descriptor file(start_ ? ::open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC) : -1);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return {};
  const off_t from = std::max<off_t>(status.st_size - most_read, 0);
  std::string text(static_cast<std::size_t>(status.st_size - from), '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), from), 0)));
  // A file that has shrunk was rotated, and all that is in it is this job's.
  const off_t start = start_ <= status.st_size ? start_.value_or(0) : 0;
  const auto earlier = std::string_view(text).substr(0, static_cast<std::size_t>(std::max<off_t>(start - from, 0)));
  return {text.substr(earlier.size()), from == 0 ? std::optional(std::ranges::count(earlier, '\n')) : std::nullopt};
}

PostMortem::Result PostMortem::examine(const JobExit& exit, const std::string& final_output,
                                       const std::optional<GpuOom>& event) const {
  if (!exit.has_crashed() && !exit.oom_killed) return {};
  std::optional<std::string> notice;
  std::optional<explain::Explainer> explainer;
  try {
    explainer.emplace(explain::load_signatures(signature_files_), *masker_);
  } catch (const UserError& error) {
    notice = fmt::format("your signatures were not used: {}", error.what());
    explainer.emplace(explain::load_signatures({}), *masker_);
  }
  const Tail tail = read_standard_error();
  auto both = explained(*explainer, tail.text + '\n' + final_output, event);
  const std::int64_t own_lines = both ? std::ranges::count(tail.text, '\n') + 1 : 0;
  Explanation explanation =
      both ? std::move(*both) : explained(*explainer, final_output, event).value_or(Explanation());
  renumber(explanation, tail.lines_before, own_lines);
  if (exit.oom_killed) put_kill_first(explanation, explainer->signatures());
  return {std::move(explanation), std::move(notice)};
}

bool has_gpu_oom(const Explanation& explanation) { return std::ranges::any_of(explanation.problems, is_gpu_oom); }

void add_history(Problem& problem, const Report& report) {
  std::vector<Resource> concerned;
  std::ranges::copy_if(report.resources, std::back_inserter(concerned),
                       [&](const Resource& each) { return is_about(problem, each.series); });
  const Resource* const worst = most_pressing(concerned);
  const Event* const event = is_gpu_oom(problem) ? fatal_gpu_oom(report) : nullptr;
  const auto is_cause = [&](GpuOomCause cause) {
    return event != nullptr && event->gpu_oom && event->gpu_oom->cause == cause;
  };
  // The growth may have ended long before the job did. The problem has the event's word for it already.
  if (is_cause(GpuOomCause::leak) && (worst == nullptr || worst->forecast.verdict != Verdict::leak)) return;
  problem.history.clear();
  if (worst == nullptr || !report.run) return;
  const Forecast& forecast = worst->forecast;
  const std::string subject = report::subject_of(worst->series);
  if (forecast.verdict == Verdict::leak && forecast.growth && is_cause(GpuOomCause::full)) {
    problem.history =
        fmt::format("The request would have failed without a leak too, although {} had been growing ({}).", subject,
                    format_rate(*forecast.growth));
  } else if (forecast.verdict == Verdict::leak && forecast.growth) {
    problem.history =
        fmt::format("A leak: {} had been growing ({} for {}), so a smaller batch or more memory only delays it.",
                    subject, format_rate(*forecast.growth), format_duration(forecast.lasted));
    problem.advice = report.findings.empty()
                         ? "Look for what the loop keeps from step to step, such as a list of losses or outputs."
                         : "Fix the leak, whose cause is given above.";
  } else if (forecast.verdict == Verdict::stable && report.run->duration >= shortest_history) {
    problem.history = fmt::format("No leak: {} did not grow steadily in {}, and peaked at {}.", subject,
                                  format_duration(report.run->duration), format_size(worst->peak));
  } else {
    problem.history = fmt::format("No leak was seen: the job failed after {}.", format_duration(report.run->duration));
  }
}

}  // namespace oomcast::run
