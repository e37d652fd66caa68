#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "base/files.hpp"
#include "data/report.hpp"
#include "store/recording/input_table.hpp"
#include "store/recording/tick_codec.hpp"
#include "store/recording/timeline.hpp"

namespace oomcast::store {

/// Writes one run's recording, readable by its user alone.
class RecordingWriter {
 public:
  /// Nothing is created before the first `write`.
  explicit RecordingWriter(std::filesystem::path path, AnalyzerSetup setup = {}, Timeline::Capacity capacity = {},
                           std::size_t input_capacity = InputWriter::usual_capacity);

  /// The batch is stored by the next `write` that succeeds.
  void add(const InputBatch& batch) { inputs_.add(batch); }

  /// Stores all of this or none of it, and throws `StoreError` in that case. A later call may succeed.
  void write(const Report& report, std::span<const Point> points);

 private:
  Database& create();

  std::filesystem::path path_;
  AnalyzerSetup setup_;
  Timeline::Capacity capacity_;
  InputWriter inputs_;
  Descriptor mark_;  ///< Outlives `database_`: closing any descriptor of a file drops SQLite's locks on it.
  std::optional<Database> database_;
  std::optional<Timeline> timeline_;
  bool has_schema_ = false;
};

}  // namespace oomcast::store
