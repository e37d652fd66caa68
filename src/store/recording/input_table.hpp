// The `input` table of a recording: the ticks that the analyzer was given, kept to a bounded size.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/masker/masker.hpp"
#include "data/tick.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// The encoded ticks between two writes.
struct InputBatch {
  Seconds start{};
  std::string ticks;
  std::string lasting;  ///< A copy of what later ticks depend on: new sites, symbols and the planned end.
  bool has_lost_ticks = false;

  void add(const Tick& tick);
};

struct InputRow {
  std::int64_t segment = 0;
  Seconds start{};
  std::optional<Blob> ticks;  ///< Empty once the segment has been dropped.
  std::optional<Blob> lasting;
};

class Deflater;

/// Consecutive ticks are very similar, so many rows share one zlib stream, which is called a segment. When the table is
/// full, the ticks of the oldest segment are dropped, and only the lasting part of its rows stays.
class InputWriter {
 public:
  /// With this many bytes of inputs, a week's recording is under twice the size of its points alone.
  static constexpr std::size_t usual_capacity = 12U << 20U;

  explicit InputWriter(std::size_t capacity);
  InputWriter(const InputWriter&) = delete;
  InputWriter& operator=(const InputWriter&) = delete;
  ~InputWriter();

  /// Compresses a batch, and keeps it until it has been written.
  void add(const InputBatch& batch);

  /// Call `write` inside a transaction, and `note_commit` if that succeeds.
  void write(Database& database) const;
  void note_commit();

  /// Masks the ticks that have been written. Call this outside a transaction, when none are waiting.
  void mask(Database& database, const Masker& secrets);

 private:
  void start_segment();
  void drop_segments_before(std::int64_t segment);
  [[nodiscard]] std::int64_t last_segment() const { return first_segment_ + std::ssize(segment_sizes_) - 1; }

  std::size_t capacity_;
  std::unique_ptr<Deflater> deflater_;
  std::deque<std::size_t> segment_sizes_;
  std::int64_t first_segment_ = 0;
  bool has_dropped_ = false;  ///< Whether a segment has been dropped since the last commit.
  std::vector<InputRow> unwritten_;
  std::size_t unwritten_size_ = 0;
};

class InputReader {
 public:
  /// Copies all the rows at once, because a live watcher cannot write while the table is being read.
  explicit InputReader(Database& database);

  /// The time from which every tick is kept. It is zero if none was dropped, and empty if there are no ticks.
  [[nodiscard]] std::optional<Seconds> first_time() const;

  /// Calls `take` with the lasting parts of the ticks that were dropped.
  void read_lasting(const std::function<void(Tick)>& take) const;

  /// Calls `take` with each tick that is kept.
  void read_kept(const std::function<void(Tick)>& take) const;

 private:
  std::vector<InputRow> rows_;
};

}  // namespace oomcast::store
