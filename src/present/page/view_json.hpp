// The data that the front end in web/ draws. It changes with the front end, so nothing else may rely on it.
#pragma once

#include <string>

#include "core/board.hpp"
#include "core/comparison.hpp"

namespace oomcast::present {

/// `name` is for a report without a run.
std::string view_json(const Report& report, const std::string& name);
std::string view_json(const JobView& job, bool shows_code);
std::string view_json(const Comparison& comparison);

}  // namespace oomcast::present
