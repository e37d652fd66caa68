#include "run/post_mortem.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/units.hpp"
#include "explain/explainer.hpp"

namespace oomcast::run {
namespace {

/// Only the end of a longer file is read, since the job's exit waits for this.
constexpr off_t most_read = 8U << 20U;

/// Turns positions in the text that was read into line numbers of the file. Lines after the first `own_lines` came from
/// the hooks, and get no number.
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
    return std::nullopt;  // The output is not text.
  }
}

void put_kill_first(Explanation& explanation, const explain::Signatures& signatures) {
  Problem kill = explain::problem_of_kind("host-oom", signatures);
  kill.evidence = "the kernel counted an OOM kill in the job";
  std::erase_if(explanation.problems, [&](const Problem& each) { return each.kind == kill.kind; });
  explanation.problems.insert(explanation.problems.begin(), std::move(kill));
  explanation.unexplained.reset();
}

}  // namespace

PostMortem::PostMortem(std::vector<std::filesystem::path> signature_files, const Masker& masker)
    : signature_files_(std::move(signature_files)), masker_(&masker) {
  if (struct stat status{}; ::fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode)) start_ = status.st_size;
}

PostMortem::Tail PostMortem::read_standard_error() const {
  // The descriptor itself is only for writing, and it shares its position with the job.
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

explain::Explainer& PostMortem::explainer() {
  if (explainer_) return *explainer_;
  try {
    return explainer_.emplace(explain::load_signatures(signature_files_), *masker_);
  } catch (const UserError& error) {
    notice_ = fmt::format("your signatures were not used: {}", error.what());
    return explainer_.emplace(explain::load_signatures({}), *masker_);
  }
}

Explanation PostMortem::explain(const JobExit& exit, std::string hook_output) {
  hook_output_ = std::move(hook_output);
  return exit.has_crashed() ? explain_again({}) : Explanation();
}

Explanation PostMortem::explain_again(const analyzer::KnownFailure& known) {
  const Tail& tail = tail_ ? *tail_ : tail_.emplace(read_standard_error());
  auto both = explained(explainer(), tail.text + '\n' + hook_output_, known.gpu_oom);
  const std::int64_t own_lines = both ? std::ranges::count(tail.text, '\n') + 1 : 0;
  Explanation explanation =
      both ? std::move(*both) : explained(explainer(), hook_output_, known.gpu_oom).value_or(Explanation());
  renumber(explanation, tail.lines_before, own_lines);
  if (known.oom_killed) put_kill_first(explanation, explainer().signatures());
  return explanation;
}

}  // namespace oomcast::run
