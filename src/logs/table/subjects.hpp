#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "logs/table/excerpt.hpp"
#include "logs/table/rounds.hpp"

namespace oomcast::logs {

/// Tells which GPU, process or host each row is about, in a table where several take turns.
class Subjects {
 public:
  struct Subject {
    Panel::Dials dials;
    std::int64_t rows = 0;
    bool is_memory = true;  ///< False for the rows of another metric, in a table that lists several.
  };

  /// `times` are those of the excerpt's rows, or empty.
  Subjects(const Panel& panel, const Excerpt& excerpt, const std::vector<Seconds>& times, Feed& feed);

  Subject& of(const Cells& cells, std::optional<Seconds> time, const RowContext& context);

 private:
  struct Key {
    std::size_t column = 0;
    std::string name;
    std::string usual;  ///< Its only value in the excerpt, which then needs no mention.
  };

  void consider(std::size_t index, Column column, const Excerpt& excerpt, bool has_gpu);
  void find_own_names(const Panel& panel, const Excerpt& excerpt);
  void find_rounds(const Excerpt& excerpt, const std::vector<Seconds>& times, bool has_gpu);
  Subject describe(const Cells& cells, std::size_t turn);

  Feed* feed_;
  std::optional<std::size_t> names_column_;  ///< In oomcast's own export, the one that names each row's series.
  std::optional<std::size_t> gpu_column_;
  std::optional<std::size_t> model_column_;
  std::vector<Key> keys_;
  Rounds rounds_;
  std::unordered_map<std::string, Rounds::Cursor> cursors_;
  std::map<std::string, int, std::less<>> gpu_numbers_;  ///< For GPUs that go by a UUID or the like.
  std::unordered_map<std::string, Subject> subjects_;
  std::string key_;
};

}  // namespace oomcast::logs
