// What the actions of `oomcast model` share.
#pragma once

#include <span>
#include <string>

#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "data/model_scores.hpp"
#include "report/text/console.hpp"
#include "store/model_store.hpp"
#include "training/parallel.hpp"
#include "training/trace_files.hpp"

namespace oomcast::cli {

namespace flag {
inline constexpr Flag seed{"--seed", "N", "For all that is random (default 1)"};
}  // namespace flag

/// Long work with a progress bar.
class ShownWork {
 public:
  explicit ShownWork(std::string label, std::size_t threads = training::usable_processors());

  [[nodiscard]] training::Effort effort();

 private:
  report::ProgressBar bar_;
  std::size_t threads_;
};

std::uint64_t seed_of(const Arguments& arguments);
std::size_t steps_of(const Arguments& arguments, const Flag& flag, std::size_t usual);

/// The traces in the operands. Throws `UserError` if there are operands but no traces, or if `output` is one of
/// their files.
training::Traces named_traces(const Arguments& arguments, const OutputFile* output = nullptr);

/// Holds `candidate` against the active model, and prints how it did.
std::vector<ModelComparison> show_contests(const store::ModelStore& models, const forecast::SharedModel& candidate,
                                           std::span<const training::Trace> held_back, std::size_t threads);

void promote_and_say(const store::ModelStore& models, const forecast::Model& model);

}  // namespace oomcast::cli
