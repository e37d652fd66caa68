#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace oomcast::training {

/// The value that `share` of the others are below. There must be one.
template <typename Value>
Value quantile_of(std::vector<Value> values, double share) {
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

}  // namespace oomcast::training
