#include "collect/memory_map.hpp"

#include <charconv>

#include "core/text.hpp"

namespace oomcast::collect {
namespace {

/// glibc reserves this much for each piece of a thread's arena, aligned to its size, and opens it up from the start.
constexpr std::uint64_t arena_piece = 64 << 20;

std::uint64_t from_hex(std::string_view text) {
  std::uint64_t value = 0;
  std::from_chars(text.begin(), text.end(), value, 16);
  return value;
}

}  // namespace

MapEntry parse_map_entry(std::string_view line) {
  // START-END PERMISSIONS OFFSET DEVICE INODE NAME
  MapEntry entry{.first = from_hex(next_word(line, "-")), .end = from_hex(next_word(line, "- "))};
  next_word(line, " ");
  entry.offset = from_hex(next_word(line, " "));
  next_word(line, " ");
  entry.inode = to_number<std::uint64_t>(next_word(line, " ")).value_or(0);
  entry.name = trim(line);
  return entry;
}

MappedSizes mapped_sizes(std::string_view maps) {
  MappedSizes sizes;
  for (std::string_view line; !(line = next_word(maps, "\n")).empty();) {
    if (line.find(" rw-p ") == std::string_view::npos) continue;
    const MapEntry entry = parse_map_entry(line);
    if (entry.inode != 0) continue;
    const bool is_heap = entry.name == "[heap]" || entry.first % arena_piece == 0;
    (is_heap ? sizes.heap : sizes.anonymous) += bytes(entry.end - entry.first);
  }
  return sizes;
}

}  // namespace oomcast::collect
