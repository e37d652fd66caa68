#include "training/cases.hpp"

#include <algorithm>

#include "training/generator.hpp"
#include "training/leaks.hpp"

namespace oomcast::training {
namespace {

/// A leak must leave time for a warning 15 minutes ahead.
constexpr Seconds shortest_scored_leak = 30min;
constexpr Seconds shortest_added_leak = 40min;
/// A warning counts as false only if the trace goes on for an hour.
constexpr Seconds shortest_healthy_case = 100min;
constexpr std::size_t cases_per_trace = 3;
/// Keeps the cases of a seed apart from the examples that it trains on.
constexpr std::uint64_t case_stream = 1000;

std::optional<Trace> if_long_enough(std::optional<Trace> trace) {
  if (!trace) return std::nullopt;
  const bool is_long =
      trace->onset ? trace->end() - *trace->onset >= shortest_scored_leak : trace->end() >= shortest_healthy_case;
  return is_long ? std::move(trace) : std::nullopt;
}

/// From 10 to 60% above the peak, unless the real limit is nearer.
void tighten_limit(Trace& trace, Random random) {
  const Bytes peak = std::ranges::max_element(trace.samples, {}, &Sample::highest)->highest();
  const Bytes limit = peak * random.between(1.1, 1.6);
  for (Sample& sample : trace.samples) sample.limit = std::min(limit, sample.limit.value_or(limit));
}

}  // namespace

Cases generated_cases(std::size_t count, std::uint64_t seed) {
  return {count, [=](std::size_t number) {
            Random random = Random(seed).branch(case_stream).branch(number);
            std::optional<Trace> trace;
            while (!trace) {
              trace =
                  if_long_enough(number % 2 == 0 ? healthy_trace(random) : leaking_trace(shortest_added_leak, random));
            }
            return trace;
          }};
}

Cases cases_from(std::span<const Trace> traces, std::uint64_t seed) {
  return {cases_per_trace * traces.size(), [=](std::size_t number) -> std::optional<Trace> {
            Trace trace = traces[number / cases_per_trace];
            const std::size_t variant = number % cases_per_trace;
            if (trace.onset) return variant == 0 ? if_long_enough(std::move(trace)) : std::nullopt;
            const Random of_trace = Random(seed).branch(case_stream).branch(number / cases_per_trace);
            tighten_limit(trace, of_trace);
            if (variant == 0) return if_long_enough(std::move(trace));
            Random random = of_trace.branch(variant);
            return if_long_enough(with_leak(std::move(trace), shortest_added_leak, random));
          }};
}

}  // namespace oomcast::training
