// The text about models and job profiles.
#pragma once

#include <span>
#include <string>

#include "data/model_scores.hpp"
#include "data/report.hpp"

namespace oomcast::report {

std::string evaluation_text(const Evaluation& evaluation);
std::string comparisons_text(std::span<const ModelComparison> comparisons);
std::string inventory_text(const ModelInventory& inventory);

/// The warnings of the active model beside those of the candidate. Empty if no candidate ran.
std::string shadow_text(const Report& report);

}  // namespace oomcast::report
