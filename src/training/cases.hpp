#pragma once

#include <functional>
#include <optional>
#include <span>

#include "training/random.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// Traces to score by. Each is made when it is wanted, the same every time, so that any number fit in memory.
struct Cases {
  std::size_t count = 0;
  std::function<std::optional<Trace>(std::size_t)> make;  ///< Empty where a trace is too short for that case.
};

/// Every other one leaks.
Cases generated_cases(std::size_t count, std::uint64_t seed);

/// A trace that leaks is a case as it is. One that does not gets a tight limit, and is a case both without a leak and
/// with two different ones. `traces` must outlive the result.
Cases cases_from(std::span<const Trace> traces, std::uint64_t seed);

}  // namespace oomcast::training
