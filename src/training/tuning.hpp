// Fine-tuning on finished runs. It runs in its own process, so that it can never delay a watcher.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "training/trainer.hpp"

namespace oomcast::training {

/// What is done with finished runs: nothing, tune a candidate on them, or also promote it if it is no worse.
enum class Learning : std::uint8_t { off, shadow, promote };

inline constexpr std::size_t usual_tuning_steps = 1000;
inline constexpr std::string_view when_due_flag = "--when-due";
inline constexpr std::string_view promote_flag = "--promote";

/// Starts `oomcast model tune --when-due`, unless learning is off, and does not wait for it.
void tune_in_background(Learning learning);

/// Whether enough of `runs` are later than the run with the id `tuned_through`.
bool is_tuning_due(std::span<const std::string> runs, const std::string& tuned_through);

/// Gives this process only idle processor time, and makes it the kernel's first choice for an OOM kill.
void yield_to_jobs();

/// Half of the training data is generated, so that the model does not forget kinds of jobs that this user has not run
/// yet.
forecast::Model tune(const forecast::Model& model, std::span<const Trace> traces, std::size_t steps,
                     const Execution& execution);

}  // namespace oomcast::training

template <>
inline constexpr auto oomcast::names<oomcast::training::Learning> = name_list("off", "shadow", "promote");
