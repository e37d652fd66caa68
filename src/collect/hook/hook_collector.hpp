#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/masker/masker.hpp"
#include "collect/local_socket.hpp"
#include "collect/proc/procfs.hpp"
#include "data/hook_report.hpp"

namespace oomcast::collect {

/// Talks with the Python hooks in a job's processes. It never waits for one, and answers only the job's own.
class HookCollector {
 public:
  HookCollector(Descriptor listener, Masker& masker);

  /// Can be read when `receive` has work.
  [[nodiscard]] int descriptor() const { return events_.get(); }

  /// Reads and answers what has arrived. Returns true if it calls for a sample now.
  bool receive(Seconds now);

  /// The reports since the last call that came from `processes`, or from a process that was once among them.
  std::vector<HookReport> take(Seconds now, const std::vector<Process>& processes);

  /// The latest word of each process that is still there, as of the last `take`.
  [[nodiscard]] const HookStates& states() const { return states_; }

  /// What processes have said lately as they ended, as a log, the latest first.
  [[nodiscard]] std::string final_output(Seconds now) const;

  [[nodiscard]] bool is_idle() const { return connections_.empty(); }

  /// Whether a hook has been turned away for lack of descriptors.
  [[nodiscard]] bool has_refused() const { return has_refused_ || !listener_; }

  /// Sets the answer. `traced` are the pids that are to record where they allocate GPU memory. Hooks are told unasked
  /// only of what `is_news`, since one that is busy elsewhere reads nothing and its queue is short.
  void answer_with(std::string status, bool is_news, const std::set<int>& traced);

 private:
  struct Connection {
    Caller caller;
    std::vector<HookReport> reports;
    bool is_member = false;
    bool is_answered = false;
    bool is_traced = false;
    int samples_as_stranger = 0;
  };

  bool admit();
  bool read_from(Connection& connection, Seconds now);
  void keep_last_words(const Connection& connection, HookReport report);
  void answer(Connection& connection) const;

  Masker* masker_;
  Descriptor listener_;
  Descriptor events_;
  std::size_t most_connections_;  ///< The other descriptors are for sampling, recording and alerts.
  bool has_refused_ = false;
  std::vector<Connection> connections_;
  HookStates states_;
  std::map<int, Seconds> hung_up_at_;
  std::deque<std::pair<Seconds, std::string>> last_words_;
  std::string status_;
  std::string packet_;  ///< A member only so that its memory is reused.
};

}  // namespace oomcast::collect
