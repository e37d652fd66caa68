#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/hook_report.hpp"
#include "diagnose/ledger.hpp"

namespace oomcast::diagnose {

/// Says in which part of a job memory is gained: the phase, and the input pipeline.
class Phases {
 public:
  void observe(Seconds now, const HookStates& states);

  /// Fills in `phase` and `generator`. `growth` is that of the finding's resource.
  void name(Finding& finding, const Growth& growth) const;

 private:
  struct Process {
    Seconds last_seen{};
    std::vector<std::string> phases;  ///< The one at index i has the accounts 2i, for the host, and 2i + 1.
    Ledger ledger;
    std::optional<Frame> generator;
  };

  std::map<int, Process> processes_;
};

}  // namespace oomcast::diagnose
