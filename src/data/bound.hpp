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
  generator,  ///< A loop inside one of the job's own generators, which may have more to yield after it.
  file,       ///< A loop that reads a file. Its items are bytes.
  steps,      ///< The steps that a trainer plans to take.
  container,  ///< A container with a capacity.
  block,      ///< A block that has been allocated, but not yet touched everywhere. Its items are bytes.
};
template <>
inline constexpr auto names<BoundKind> = name_list("loop", "generator", "file", "steps", "container", "block");

/// A buffer has room for a known amount of memory. The other kinds only tell how long the growth can go on.
constexpr bool is_buffer(BoundKind kind) { return kind >= BoundKind::container; }

/// Something in the job that has `done` of its `total` items.
struct Bound {
  BoundKind kind = BoundKind::loop;
  std::string name;           ///< A loop's file and line, or a container's path.
  std::int64_t number = 0;    ///< Distinguishes the bounds of one name, such as the iterators behind one loop.
  std::int64_t identity = 0;  ///< The address of the iterator or the buffer.
  std::int64_t done = 0;
  std::int64_t total = 0;
  Bytes host_item_size;  ///< Only a buffer has these two estimates.
  Bytes gpu_item_size;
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

  /// Whether the job is only loading data, collecting results or filling a buffer, and has the memory for it.
  [[nodiscard]] bool is_harmless() const { return fits && !is_in_training; }

  /// Whether the growth is not even called a leak while it lasts. A generator may be the main loop of a job whose steps
  /// are not seen, so it gets no such benefit of the doubt.
  [[nodiscard]] bool explains_growth() const { return is_harmless() && kind != BoundKind::generator; }

  friend bool operator==(const Ceiling&, const Ceiling&) = default;
};

}  // namespace oomcast
