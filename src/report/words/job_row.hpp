// A job in one line: what the dashboard's list and `top` show.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/node_snapshot.hpp"
#include "report/words/answer.hpp"

namespace oomcast::report {

/// The figures are those of the resource that is most at risk.
struct JobRow {
  std::string key;  ///< Unique on a board.
  std::string run;  ///< The id of its recording, if `oomcast run` or `watch` has it.
  std::string name;
  std::string node;
  std::string user;
  int pid = 0;
  bool has_ended = false;

  std::string resource;  ///< In a word or two.
  Verdict verdict = Verdict::unknown;
  Bytes used;
  std::optional<Bytes> limit;
  std::optional<BytesPerSecond> growth;
  std::optional<Seconds> time_left;
  std::vector<Bytes> history;  ///< The highest use in each equal part of `span`.
  Seconds span{};
  std::string place;  ///< The line or the library to blame.

  Answer english;
  Answer chinese;

  friend bool operator==(const JobRow&, const JobRow&) = default;
};

std::string key_of(const JobIdentity& identity);

/// The command, or what else the job is known by.
std::string title_of(const JobView& job);

JobRow job_row_of(const JobView& job);

/// Whether `a` wants attention before `b`: the least time left first, then other leaks, then the fullest.
bool is_more_pressing(const JobRow& a, const JobRow& b);

struct Overview {
  std::string node;
  Watcher watcher = Watcher::run;
  bool is_redacted = false;
  bool is_stale = false;  ///< The watcher answers, but has stopped sampling.
  std::size_t total = 0;
  std::vector<JobRow> jobs;  ///< The most pressing of the `total`, in that order.

  friend bool operator==(const Overview&, const Overview&) = default;
};

Overview overview_of(const NodeSnapshot& board, bool shows_code);

}  // namespace oomcast::report
