#pragma once

#include "core/gpu_oom.hpp"
#include "core/problem.hpp"
#include "explain/trail.hpp"

namespace oomcast::explain {

/// One problem for each kind that the job did not get past, with the root cause first. The `last_event` of oomcast's
/// own, if there is one, knows more than the job's message.
Explanation verdict_on(Trail::End end, const Signatures& signatures, const std::optional<GpuOom>& last_event);

/// What is said of a kind that is known without a line to show for it.
Problem problem_of_kind(std::string_view kind, const Signatures& signatures);

}  // namespace oomcast::explain
