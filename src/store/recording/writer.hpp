#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "base/descriptor.hpp"
#include "data/report.hpp"
#include "store/recording/timeline.hpp"

namespace oomcast::store {

/// Writes one run's recording, readable by its user alone.
class RecordingWriter {
 public:
  /// Nothing is created before the first `write`.
  explicit RecordingWriter(std::filesystem::path path, Timeline::Capacity capacity = {});

  /// Stores all of this or none of it, and throws `StoreError` in that case. A later call may succeed.
  void write(const Report& report, std::span<const Point> points);

 private:
  Database& create();

  std::filesystem::path path_;
  Timeline::Capacity capacity_;
  Descriptor mark_;  ///< Outlives `database_`: closing any descriptor of a file drops SQLite's locks on it.
  std::optional<Database> database_;
  std::optional<Timeline> timeline_;
  bool has_schema_ = false;
};

}  // namespace oomcast::store
