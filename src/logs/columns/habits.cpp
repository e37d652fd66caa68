#include "logs/columns/habits.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "logs/values/amounts.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t most_taking_turns = 16;

std::map<std::string_view, std::size_t> tally_of(const std::vector<std::string_view>& cells) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::string_view cell : cells) ++counts[cell];
  return counts;
}

}  // namespace

bool tells_apart(const Meaning& meaning, const std::vector<std::string_view>& cells) {
  const auto counts = tally_of(cells);
  const bool repeats = 2 * counts.size() <= cells.size();
  if (meaning.is_exact) return repeats || cells.size() <= most_taking_turns;
  if (meaning.role == Role::subject) return repeats;
  std::size_t changes = 0;
  for (std::size_t i = 1; i < cells.size(); ++i) changes += cells[i] != cells[i - 1] ? 1U : 0U;
  const bool are_even =
      std::ranges::all_of(counts, [&](const auto& count) { return 2 * count.second * counts.size() > cells.size(); });
  return repeats && counts.size() > 1 && counts.size() <= most_taking_turns && are_even &&
         (10 * changes >= 9 * (cells.size() - 1) || changes + 1 == counts.size());
}

bool runs_one_way(const std::vector<std::string_view>& cells) {
  const auto numbers = numbers_in(cells);
  std::size_t up = 0;
  std::size_t down = 0;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    up += numbers[i] > numbers[i - 1] ? 1U : 0U;
    down += numbers[i] < numbers[i - 1] ? 1U : 0U;
  }
  return std::min(up, down) * 4 < std::max(up, down) || numbers.size() < 2;
}

std::size_t count_distinct(const std::vector<std::string_view>& cells) { return tally_of(cells).size(); }

std::vector<double> numbers_in(const std::vector<std::string_view>& cells) {
  std::vector<double> numbers;
  for (const std::string_view cell : cells) {
    if (const auto amount = read_amount(cell)) numbers.push_back(amount->number);
  }
  return numbers;
}

std::optional<int> gpu_number_in(std::string_view cell) {
  constexpr std::size_t longest = 8;
  if (cell.size() > longest) return std::nullopt;
  if (cell.ends_with(".0") || cell.ends_with(",0")) cell.remove_suffix(2);
  return to_number<std::uint8_t>(cell.substr(std::min(cell.find_first_of("0123456789"), cell.size())));
}

}  // namespace oomcast::logs
