// What may end the growth of a job's memory, and the usage at which it does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"

namespace oomcast {

enum class BoundKind : std::uint8_t {
  loop,       ///< A loop over something that has a length.
  file,       ///< A loop that reads a file. Its items are bytes.
  steps,      ///< The steps that a trainer plans to take.
  container,  ///< A container with a capacity.
  block,      ///< A block that has been allocated, but not yet touched everywhere. Its items are bytes.
};
template <>
inline constexpr auto names<BoundKind> = name_list("loop", "file", "steps", "container", "block");

/// A buffer has room for a known amount of memory. The other kinds only tell how long the growth can go on.
constexpr bool is_buffer(BoundKind kind) { return kind >= BoundKind::container; }

/// How far a bound can be trusted.
enum class Certainty : std::uint8_t {
  exact,
  at_most,  ///< The growth may stop before the end of the loop or the buffer, so a ceiling that does not fit means
            ///< little.
  guess,    ///< It may not bound the growth at all. It delays a warning, but the growth is still called a leak.
};
template <>
inline constexpr auto names<Certainty> = name_list("exact", "at-most", "guess");

/// Something in the job that has `done` of its `total` items.
struct Bound {
  BoundKind kind = BoundKind::loop;
  std::string name;           ///< A loop's file and line, or a container's path.
  std::int64_t number = 0;    ///< Distinguishes the bounds of one name, such as the iterators behind one loop.
  std::int64_t identity = 0;  ///< Identifies one buffer, or one run of a loop.
  std::int64_t done = 0;
  std::int64_t total = 0;
  Bytes host_item_size;  ///< Only a buffer has these two estimates.
  Bytes gpu_item_size;
  Certainty certainty = Certainty::exact;
};

/// The bounds that one process had at one moment.
struct Survey {
  int pid = 0;  ///< Zero for the blocks of all processes, which the watcher measures by itself.
  Seconds time{};
  std::vector<Bound> bounds;
};

/// The usage at which growth is expected to end.
struct Ceiling {
  Bytes usage;
  BoundKind kind = BoundKind::loop;
  std::string name;
  std::int64_t items = 0;
  Bytes item_size;
  bool fits = false;            ///< It is safely below the limit.
  bool is_in_training = false;  ///< The bound is a loop that takes training steps, and should keep nothing.
  Certainty certainty = Certainty::exact;

  /// Whether the job is only loading data, collecting results or filling a buffer, and has the memory for it.
  [[nodiscard]] bool is_harmless() const { return fits && !is_in_training; }

  /// Whether the job is visibly doing one of those things, and lacks the memory for it.
  [[nodiscard]] bool is_excess_data() const { return !fits && !is_in_training && certainty == Certainty::exact; }

  /// Whether the growth is not even called a leak while it lasts.
  [[nodiscard]] bool explains_growth() const { return is_harmless() && certainty != Certainty::guess; }

  friend bool operator==(const Ceiling&, const Ceiling&) = default;
};

}  // namespace oomcast
