// Divides the growth that the kernel sees among the causes, so that they add up to it.
#pragma once

#include <vector>

#include "data/evidence.hpp"
#include "diagnose/host/suspects.hpp"

namespace oomcast::diagnose {

bool threads_pile_up(const Window& window);

/// `suspects` and the causes that can be seen from outside, with each `rate` as a part of `growth`, fastest first.
std::vector<Suspect> reconcile(const Window& window, std::vector<Suspect> suspects, BytesPerSecond growth);

}  // namespace oomcast::diagnose
