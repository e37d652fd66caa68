// What the actions of `oomcast model` share.
#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "core/scores.hpp"
#include "learn/parallel.hpp"
#include "monitor/models.hpp"
#include "monitor/traces.hpp"
#include "present/progress_bar.hpp"

namespace oomcast::cli {

namespace flag {
inline constexpr Flag seed{"--seed", "N", "For all that is random (default 1)"};
}  // namespace flag

/// Long work with a progress bar.
class ShownWork {
 public:
  explicit ShownWork(std::string label, std::size_t threads = learn::usable_processors());

  [[nodiscard]] learn::Effort effort();

 private:
  present::ProgressBar bar_;
  std::size_t threads_;
};

std::uint64_t seed_of(const Arguments& arguments);
std::size_t steps_of(const Arguments& arguments, const Flag& flag, std::size_t usual);

/// The traces in the operands. Throws `UserError` if there are operands but no traces, or if `output` is one of
/// their files.
monitor::Traces named_traces(const Arguments& arguments, const OutputFile* output = nullptr);

/// Holds `candidate` against the active model, and prints how it did.
std::vector<Contest> show_contests(const monitor::Models& models, const forecast::SharedModel& candidate,
                                   std::span<const learn::Trace> held_back, std::size_t threads);

void promote_and_say(const monitor::Models& models, const forecast::Model& model);

}  // namespace oomcast::cli
