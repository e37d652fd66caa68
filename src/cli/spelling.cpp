#include "cli/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace oomcast::cli {
namespace {

constexpr std::size_t most_slips = 2;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  const auto nearest =
      std::ranges::min_element(known, {}, [&](std::string_view name) { return edit_distance(word, name); });
  if (nearest == known.end() || edit_distance(word, *nearest) > most_slips) return {};
  return " (did you mean " + std::string(*nearest) + "?)";
}

}  // namespace oomcast::cli
