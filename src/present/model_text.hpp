// Tables about models and profiles.
#pragma once

#include <span>
#include <string>

#include "core/inventory.hpp"
#include "core/report.hpp"
#include "core/scores.hpp"

namespace oomcast::present {

std::string evaluation_text(const Evaluation& evaluation);
std::string contests_text(std::span<const Contest> contests);
std::string inventory_text(const Inventory& inventory);

/// The warnings of the active model beside those of the candidate. Empty if no candidate ran.
std::string shadow_text(const Report& report);

}  // namespace oomcast::present
