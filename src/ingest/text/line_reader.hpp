#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ingest/text/input.hpp"

namespace oomcast::ingest {

struct Line {
  std::string_view text;       ///< Without its ending or a byte-order mark.
  std::int64_t number = 0;     ///< From 1, counting LF, CRLF and CR alike.
  std::int64_t lf_number = 0;  ///< From 1, counting LF alone: a progress bar that redraws itself stays on one line.
  bool is_cut = false;         ///< The file ended within it.
};

/// Streams the lines of a text in constant memory.
class LineReader {
 public:
  static constexpr std::size_t longest_piece = 1U << 20U;

  /// A line that is longer than `longest_piece` is given in pieces that overlap. One of more than `most_pieces` is
  /// refused with a `UserError`.
  explicit LineReader(Input input, std::size_t most_pieces = 1) : input_(std::move(input)), most_pieces_(most_pieces) {}

  /// Valid until the next call. Empty at the end.
  std::optional<Line> next();

 private:
  std::size_t find_ending();
  Line piece_of_long_line();

  Input input_;
  std::size_t most_pieces_;
  std::size_t pieces_ = 1;
  std::size_t before_lf_ = 0;  ///< So many of the bytes held are known to hold no LF.
  Line place_{.number = 1, .lf_number = 1};
};

}  // namespace oomcast::ingest
