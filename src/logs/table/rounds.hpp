#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace oomcast::logs {

/// What came before a row of a table.
struct RowContext {
  bool follows_break = true;     ///< The line before it was no row.
  bool follows_header = false;   ///< A header has come again after many rows, as when a logger is started anew.
  std::size_t lost_rows = 0;     ///< Just before it.
  std::optional<Seconds> stamp;  ///< From a line that held nothing else, as a loop's `date` writes it.
};

/// Where rows do not say which GPU they are about, they come in rounds of one for each.
class Rounds {
 public:
  static constexpr std::size_t most_gpus = 16;

  struct Cursor {
    std::size_t next = 0;
    std::optional<Seconds> last;
  };

  Rounds() = default;

  /// Learns from the first rows, unless `gpus` says how many there are. `times` may be empty.
  Rounds(const std::vector<Seconds>& times, const std::vector<bool>& follows_break, std::optional<std::size_t> gpus);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// The row's place in its round. A row that is lost or late upsets one round at most.
  std::size_t turn(Cursor& cursor, std::optional<Seconds> time, const RowContext& context) const;

 private:
  void learn_rhythm(const std::vector<Seconds>& times);

  std::size_t size_ = 1;
  std::size_t first_turn_ = 0;  ///< The file may begin within a round.
  bool follow_breaks_ = false;
  std::optional<Seconds> pause_;  ///< A gap of this or more begins a round.
};

}  // namespace oomcast::logs
