// The list of jobs that the dashboard and `top` show, and what a server hides from a visitor who has no token.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/node_snapshot.hpp"
#include "report/words/assessment.hpp"

namespace oomcast::report {

/// One job in the list. The figures are those of its main resource.
struct JobRow {
  std::string key;  ///< Unique in the list.
  std::string run;  ///< The id of the job's recording, if `oomcast run` or `watch` records it.
  std::string name;
  std::string node;
  std::string user;
  int pid = 0;
  bool has_ended = false;

  std::string resource;  ///< A short name, such as `host` or `gpu0`.
  Verdict verdict = Verdict::unknown;
  Bytes used;
  std::optional<Bytes> limit;
  std::optional<BytesPerSecond> growth;
  std::optional<Seconds> time_left;
  std::vector<Bytes> history;  ///< The highest use in each equal part of `span`.
  Seconds span{};
  std::string place;  ///< The line or the library that leaks.

  Assessment english;
  Assessment chinese;

  friend bool operator==(const JobRow&, const JobRow&) = default;
};

std::string key_of(const JobIdentity& identity);

/// The job's command. If the command is unknown, the job's pod or its id.
std::string title_of(const JobView& job);

JobRow job_row_of(const JobView& job);

/// The order of the list: the least time left first, then other leaks, then the fullest.
bool is_more_urgent(const JobRow& a, const JobRow& b);

struct Overview {
  std::string node;
  Watcher watcher = Watcher::run;
  bool is_redacted = false;
  bool is_stale = false;  ///< The watcher responds, but has stopped sampling.
  std::size_t total = 0;
  std::vector<JobRow> jobs;  ///< The most urgent of the `total` jobs, in that order.

  friend bool operator==(const Overview&, const Overview&) = default;
};

Overview overview_of(const NodeSnapshot& snapshot, bool shows_code);

/// What /api/overview serves. `top` of another release may read it, so fields are never renamed or removed.
std::string overview_json(const Overview& overview);

/// Empty if `text` is not an overview. The server is not trusted: all text in the result is printable, and all figures
/// are clamped.
std::optional<Overview> parse_overview(std::string_view text);

/// What anyone who can reach the server may see. It copies only fields that are known to hold no command, finding, path
/// or name from the job. The result shares the job's `CurveStore`, so pass its curves through the second overload.
JobView without_code(const JobView& job);
Curves without_code(Curves curves);

}  // namespace oomcast::report
