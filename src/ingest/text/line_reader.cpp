#include "ingest/text/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"

namespace oomcast::ingest {

std::optional<Line> LineReader::next() {
  const std::size_t end = find_ending();
  if (end > longest_piece) return piece_of_long_line();
  // A CR at the end of the window may be half of a CRLF.
  const std::string_view held = input_.peek(end + 2);
  if (held.empty()) return std::nullopt;

  Line line = place_;
  line.text = held.substr(0, end);
  line.is_cut = end == held.size();
  const std::size_t length = held.substr(end) == "\r\n" ? end + 2 : std::min(end + 1, held.size());
  ++place_.number;
  if (held[length - 1] == '\n') ++place_.lf_number;
  input_.drop(length);
  before_lf_ -= std::min(before_lf_, length);
  pieces_ = 1;
  // Files that were joined have a byte-order mark at the start of each.
  if (line.text.starts_with("\xef\xbb\xbf")) line.text.remove_prefix(3);
  return line;
}

/// Where the line ends in the window, or the window's size.
std::size_t LineReader::find_ending() {
  for (std::size_t searched = 0;;) {
    const std::string_view held = input_.held();
    before_lf_ = std::min(held.find('\n', before_lf_), held.size());
    searched = std::min(held.substr(0, before_lf_).find('\r', searched), before_lf_);
    if (searched < held.size() || searched > longest_piece || !input_.grow()) return searched;
  }
}

Line LineReader::piece_of_long_line() {
  constexpr std::size_t overlap = 4096;
  if (++pieces_ > most_pieces_) {
    throw UserError(fmt::format("{} line {} is longer than {} MiB; check that the file is a log", input_.name(),
                                place_.number, most_pieces_ * longest_piece >> 20U));
  }
  Line line = place_;
  line.text = input_.peek(longest_piece);
  input_.drop(longest_piece - overlap);
  before_lf_ -= longest_piece - overlap;
  return line;
}

}  // namespace oomcast::ingest
