// From the growth of sites to the growth of lines and libraries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/evidence.hpp"
#include "diagnose/ledger.hpp"

namespace oomcast::diagnose {

/// The sites that a person would call one place: the same cause, line and library, in any process and by any path.
struct Suspect {
  struct Part {
    SiteId site = 0;
    double weight = 0;  ///< Its part of `rate`, in proportion to the others'.
  };

  Cause cause = Cause::native_leak;
  double rate = 0;  ///< In bytes per second.
  std::vector<Part> parts;
  double heap_share = 0;  ///< The part of `rate` that is blocks of the heap.
};

/// The suspects that grow in `window`.
///
/// `objects` is the history of the sampled small objects, if there is one. `threads_pile_up` sets apart, as a
/// thread pile-up, what new threads allocate.
std::vector<Suspect> find_suspects(const Window& window, const std::optional<Window>& objects,
                                   const SiteCatalog& catalog, bool threads_pile_up);

}  // namespace oomcast::diagnose
