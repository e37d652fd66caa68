#pragma once

#include <optional>
#include <vector>

#include "core/evidence.hpp"
#include "diagnose/ledger.hpp"

namespace oomcast::diagnose {

/// Sampling small Python objects slows the job, so it is done in spells, and only while their arenas grow. This decides
/// when, and keeps what the spells have shown.
class ObjectSpells {
 public:
  /// `growth` is given if arenas are a good part of it.
  void review(Seconds now, const std::optional<Growth>& growth);

  [[nodiscard]] bool is_on() const { return ends_.has_value(); }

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
  std::optional<Seconds> ends_;
  Seconds rests_until_{};
  Seconds last_growth_{};
};

}  // namespace oomcast::diagnose
