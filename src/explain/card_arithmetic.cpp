#include "explain/card_arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"
#include "explain/patterns.hpp"

namespace oomcast::explain {
namespace {

/// What a process usually holds outside its framework's pool: the CUDA context, libraries and NCCL's buffers.
constexpr Bytes usual_overhead = 1_GiB;
/// Sizes are written to JSON as 64-bit integers, so they must stay below 2^63.
constexpr double largest_request = 9e18;

/// Frameworks write MB and GB for powers of 1024.
std::optional<Bytes> size_in(std::string_view text) {
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const auto number = to_number<double>(replaced(text.substr(0, digits), ",", ""));
  const std::size_t power =
      std::string_view("kmgtpe").find(lowercase(trim(text.substr(digits))).append(" ").front()) + 1;
  if (!number) return std::nullopt;
  return Bytes(std::min(std::round(*number * std::pow(1024, power)), largest_request));
}

/// All the sizes found by the first rule for `figure` that finds any.
std::vector<Bytes> sizes_of(Figure figure, std::string_view message, std::span<const FigureRule> rules) {
  std::vector<Bytes> sizes;
  for (const FigureRule& rule : rules) {
    if (rule.figure != figure || !sizes.empty()) continue;
    for (const std::string_view text : captures(rule.match, "size", message)) {
      if (const auto size = size_in(text)) sizes.push_back(*size);
    }
  }
  return sizes;
}

/// TensorFlow gives a shape and a type in place of a size.
std::optional<Bytes> size_of_tensor(std::string_view message) {
  const auto tensors = captures(R"(tensor (?:with|of) shape ?\[(?P<it>[\d, ]*\](?: and type \w+)?))", "it", message);
  if (tensors.empty()) return std::nullopt;
  const std::string_view shape = tensors.front().substr(0, tensors.front().find(']'));
  const std::string_view type = tensors.front().substr(shape.size());
  const std::size_t bits_at = std::min(type.find_first_of("0123456789"), type.size());
  double size = to_number<double>(type.substr(bits_at)).value_or(32) / 8;
  for (const auto& [name, width] : {std::pair{"half", 2}, {"double", 8}, {"bool", 1}}) {
    if (type.ends_with(name)) size = width;
  }
  for (const std::string_view length : words(shape, ", "))
    size = std::min(size * to_number<double>(length).value_or(0), largest_request);
  return Bytes(std::min(size, largest_request));
}

struct CardMemory {
  std::optional<Bytes> capacity;
  std::optional<Bytes> free;
  std::optional<Bytes> allocated;    ///< In live tensors.
  std::optional<Bytes> unallocated;  ///< Cached by the framework.
  std::optional<Bytes> own;          ///< All that the process holds.
  std::optional<Bytes> others;
  std::optional<Bytes> allowed;

  CardMemory(std::string_view message, std::span<const FigureRule> rules) {
    const auto read = [&](Figure figure) {
      const auto sizes = sizes_of(figure, message, rules);
      return sizes.empty() ? std::nullopt : std::optional(sizes.front());
    };
    capacity = read(Figure::capacity);
    free = read(Figure::free);
    allocated = read(Figure::allocated);
    unallocated = read(Figure::unallocated);
    own = read(Figure::own);
    allowed = read(Figure::allowed);
    if (const auto used = read(Figure::used); used && free && !capacity) capacity = *used + *free;
    if (const auto reserved = read(Figure::reserved); reserved && allocated && !unallocated)
      unallocated = at_least_zero(*reserved - *allocated);
    const auto offered = read(Figure::offered);
    if (capacity && offered) others = at_least_zero(*capacity - *offered - usual_overhead);
    if (!capacity) capacity = offered;
    if (!allocated && !free && !others) others = read(Figure::taken);
    if (!allocated || !capacity || !free) return;
    const Bytes pool = *allocated + unallocated.value_or(Bytes());
    // In a container, this process is listed under its host pid, like any other process. It is taken to be the smallest
    // listed process that can hold the pool. The 2% margin allows for the message's rounding.
    auto listed = sizes_of(Figure::process, message, rules);
    const bool is_unlisted = *capacity - *free - std::accumulate(listed.begin(), listed.end(), Bytes()) >= pool;
    std::erase_if(listed, [&](Bytes size) { return size < 0.98 * pool; });
    if (own > capacity) own.reset();  // On Windows, PyTorch reports an impossible size.
    if (!own && !listed.empty() && !is_unlisted) own = std::ranges::min(listed);
    others = at_least_zero(*capacity - *free - own.value_or(pool + usual_overhead));
  }

  [[nodiscard]] GpuOomFigures figures(std::optional<Bytes> requested) const {
    const auto reserved = allocated && unallocated ? std::optional(*allocated + *unallocated) : std::nullopt;
    return {requested, allocated, reserved, free, capacity, allowed < capacity ? allowed : std::nullopt, others};
  }

  /// `22 GiB in tensors, 190 MiB cached, ...`
  [[nodiscard]] std::string breakdown() const {
    const auto beside =
        own && allocated ? std::optional(*own - *allocated - unallocated.value_or(Bytes())) : std::nullopt;
    std::string text;
    const auto add = [&](std::optional<Bytes> size, std::string_view what, Bytes least) {
      if (size && *size >= least) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_size(*size), what);
    };
    add(allocated, "in tensors", Bytes());
    add(unallocated, "cached but unused", Bytes());
    add(beside, "in this process but outside the framework", 2 * usual_overhead);
    add(others, own ? "in other processes" : "(estimated) in other processes or outside the framework", 256_MiB);
    add(free, "free", Bytes());
    return text;
  }
};

}  // namespace

std::optional<Bytes> size_requested(std::string_view message, std::span<const FigureRule> rules) {
  const auto sizes = sizes_of(Figure::requested, message, rules);
  return sizes.empty() ? size_of_tensor(message) : sizes.front();
}

GpuOomFigures figures_in(std::string_view message, std::span<const FigureRule> rules) {
  return CardMemory(message, rules).figures(size_requested(message, rules));
}

OomArithmetic oom_arithmetic(std::string_view message, std::span<const FigureRule> rules) {
  const CardMemory card(message, rules);
  OomArithmetic sums{.requested = size_requested(message, rules)};
  sums.kind = problem_kind_of(cause_of(card.figures(sums.requested), std::nullopt));
  std::string& text = sums.arithmetic;
  if (sums.requested) text = format_size(*sums.requested) + " was requested";
  if (card.capacity)
    text += fmt::format("{} capacity is {}", text.empty() ? "The" : ", and the", format_size(*card.capacity));
  if (card.allowed && card.allowed < card.capacity) text += fmt::format(" ({} allowed)", format_size(*card.allowed));
  if (const std::string breakdown = card.breakdown(); !breakdown.empty())
    text += (text.empty() ? "There was " : ": ") + breakdown;
  if (!text.empty()) text += '.';
  return sums;
}

}  // namespace oomcast::explain
