#pragma once

#include "data/report.hpp"
#include "explain/trail.hpp"

namespace oomcast::explain {

/// One problem for each kind that the job did not get past, with the root cause first.
Explanation verdict_on(const Trail::End& end, const Signatures& signatures);

/// What is said of a kind that is known without a line to show for it.
Problem problem_of_kind(std::string_view kind, const Signatures& signatures);

}  // namespace oomcast::explain
