// Works out which GPU, process or host each row of a table is about.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/units.hpp"
#include "logs/table/header.hpp"

namespace oomcast::logs {

/// What came before a row of a table.
struct RowContext {
  bool follows_break = true;     ///< The line before it was not a row.
  bool follows_header = false;   ///< A header was repeated after many rows, as when a logger is restarted.
  std::size_t lost_rows = 0;     ///< How many damaged rows came directly before it.
  std::optional<Seconds> stamp;  ///< From a line with only a timestamp, such as `date` writes in a loop.
};

/// Rows that do not say which GPU they are about come in groups, with one row for each GPU.
class RowGroups {
 public:
  struct Cursor {
    std::size_t next = 0;
    std::optional<Seconds> last;
  };

  RowGroups() = default;

  /// Learns the size of a group from the first rows, unless `gpus` gives it. `times` may be empty.
  RowGroups(const std::vector<Seconds>& times, const std::vector<bool>& follows_break, std::optional<std::size_t> gpus);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// The row's index in its group. A row that is lost or late affects one group at most.
  std::size_t index_in_group(Cursor& cursor, std::optional<Seconds> time, const RowContext& context) const;

 private:
  void learn_from_gaps(const std::vector<Seconds>& times);

  std::size_t size_ = 1;
  std::size_t first_index_ = 0;  ///< The file may begin within a group.
  bool follow_breaks_ = false;
  std::optional<Seconds> pause_;  ///< A gap of this or more begins a group.
};

/// Finds the subject of each row, in a table that may have several GPUs, processes or hosts.
class SubjectFinder {
 public:
  struct Subject {
    SubjectSeries series;
    std::int64_t rows = 0;
    bool is_memory = true;  ///< False for the rows of another metric, in a table that lists several.
  };

  /// `times` are the times of the first rows, or empty.
  SubjectFinder(const ColumnPlan& plan, const FirstRows& first_rows, const std::vector<Seconds>& times,
                SampleSink& sink);

  Subject& of(const Cells& cells, std::optional<Seconds> time, const RowContext& context);

 private:
  struct KeyColumn {
    std::size_t column = 0;
    std::string name;
    std::string usual;  ///< Its only value in the first rows, which is left out of series names. Otherwise empty.
  };

  void consider(std::size_t index, Column column, const FirstRows& first_rows, std::size_t moments, bool has_gpu);
  void find_own_names(const ColumnPlan& plan, const FirstRows& first_rows);
  void find_groups(const FirstRows& first_rows, const std::vector<Seconds>& times, bool has_gpu);
  void name_gpu(RowSubject& subject, const std::string& id);
  Subject describe(const Cells& cells, std::size_t index);

  SampleSink* sink_;
  std::optional<std::size_t> names_column_;  ///< In oomcast's own export, the column that names each row's series.
  std::optional<std::size_t> gpu_column_;
  bool are_gpus_numbered_ = false;  ///< Most cells of `gpu_column_` hold a number, and not a UUID or the like.
  std::optional<std::size_t> model_column_;
  std::vector<KeyColumn> keys_;
  RowGroups groups_;
  std::unordered_map<std::string, RowGroups::Cursor> cursors_;
  std::map<std::string, int, std::less<>> gpu_numbers_;  ///< For GPUs that are named by a UUID or the like.
  std::unordered_map<std::string, Subject> subjects_;
  std::string key_;
};

}  // namespace oomcast::logs
