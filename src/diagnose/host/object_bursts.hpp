#pragma once

#include <optional>
#include <vector>

#include "data/evidence.hpp"
#include "diagnose/burst_clock.hpp"
#include "diagnose/ledger.hpp"

namespace oomcast::diagnose {

/// Sampling small Python objects slows the job, so it is done in spells, and only while their arenas grow. This keeps
/// what the spells have shown.
class ObjectBursts {
 public:
  /// `growth` is given if arenas are a good part of it.
  void review(Seconds now, const std::optional<Growth>& growth);

  [[nodiscard]] bool is_on() const { return clock_.is_on(); }

  void add(Seconds time, std::vector<Ledger::Amount> objects);

  /// The longest spell that lies within `growth`.
  [[nodiscard]] std::optional<Window> window(const Growth& growth) const;

 private:
  struct Spell {
    Seconds last{};
    Ledger ledger;
  };

  Spell previous_;
  Spell latest_;
  BurstClock clock_;
};

}  // namespace oomcast::diagnose
