#pragma once

#include <string>

#include "prometheus/measure.hpp"

namespace oomcast::prometheus {

inline constexpr const char* exposition_type = "text/plain; version=0.0.4; charset=utf-8";

/// The text that a scrape gets.
std::string exposition(const Measures& measures);

}  // namespace oomcast::prometheus
