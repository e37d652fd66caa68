#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "logs/columns/panel.hpp"

namespace oomcast::logs {

/// Rows that come as keys with numbers, each row with keys of its own.
class Records {
 public:
  explicit Records(Feed& feed) : feed_(&feed) {}

  /// Adds a value to the record that is being read. Returns what the key means.
  const Meaning& set(const std::string& key, std::optional<double> number);

  /// Ends the record, and returns whether it had a sample.
  bool feed(Seconds stamp, std::int64_t line, const RowSubject& subject = {});
  void discard();

  /// Whether the record has a value that is memory usage.
  [[nodiscard]] bool has_usage();

  /// Notes what was assumed. Throws `UserError` if no key was memory usage.
  void finish();

 private:
  void add_key(const std::string& key);
  const Panel& panel();

  Feed* feed_;
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<Column> columns_;
  Values values_;
  std::size_t last_ = 0;        ///< The column that was set last.
  std::optional<Panel> panel_;  ///< Empty when a key has been added.
  int plans_ = 0;
  std::map<std::pair<std::optional<int>, std::string>, Panel::Dials> dials_;  ///< By subject.
};

}  // namespace oomcast::logs
