// The watcher's side of the connection to the Python hook. python/oomcast/_hook/wire.py is the other side.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/masker/masker.hpp"
#include "collect/local_socket.hpp"
#include "collect/proc/procfs.hpp"
#include "data/forecast.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// Parses one packet of lines. The job can send anything, so invalid lines are skipped, and every list and text is
/// bounded. The variables at the start of the packet are added to `masker`, which then masks the rest.
HookReport parse_report(std::string_view packet, Masker& masker);

/// The status that the hooks get in return. `worst` may be null. `incident` is the start of the current incident, in
/// Unix milliseconds, or 0 if there is none.
std::string format_status(const Resource* worst, std::int64_t incident);

/// Receives reports from the Python hooks in a job's processes. It never waits for a hook, and sends the status only to
/// the job's own processes.
class HookCollector {
 public:
  HookCollector(Descriptor listener, Masker& masker);

  /// Becomes readable when `receive` has work.
  [[nodiscard]] int descriptor() const { return events_.get(); }

  /// Reads the reports that have arrived, and sends the status in return. Returns true if a sample should be taken now.
  bool receive(Seconds now);

  /// The reports since the last call that came from `processes`, or from a process that was once among them.
  std::vector<HookReport> take(Seconds now, const std::vector<Process>& processes);

  /// The latest state of each living process, as of the last `take`.
  [[nodiscard]] const HookStates& states() const { return states_; }

  /// The warnings and exceptions that processes have recently sent as they ended, as one log with the latest first.
  [[nodiscard]] std::string final_output(Seconds now) const;

  [[nodiscard]] bool is_idle() const { return clients_.empty(); }

  /// Whether a hook's connection has been refused for lack of descriptors.
  [[nodiscard]] bool has_refused() const { return has_refused_ || !listener_; }

  /// Sets the status. `traced` are the pids that should record where they allocate GPU memory. A hook normally gets the
  /// status in return for a report. It is pushed only if it `is_urgent`, since a busy hook reads nothing and its queue
  /// is short.
  void set_status(std::string status, bool is_urgent, const std::set<int>& traced);

 private:
  struct Client {
    LocalConnection connection;
    std::vector<HookReport> reports;
    bool is_member = false;
    bool has_status = false;
    bool is_traced = false;
    int samples_outside_tree = 0;
  };

  bool accept_new();
  bool read_from(Client& client, Seconds now);
  void keep_final_output(const Client& client, HookReport report);
  void send_to(Client& client) const;

  Masker* masker_;
  Descriptor listener_;
  Descriptor events_;
  std::size_t most_clients_;  ///< Half of the descriptors. The rest are for sampling, recording and alerts.
  bool has_refused_ = false;
  std::vector<Client> clients_;
  HookStates states_;
  std::map<int, Seconds> disconnected_at_;
  std::deque<std::pair<Seconds, std::string>> final_outputs_;
  std::string status_;

  /// Room for the longest packet. It is not initialised, so only the pages that a packet has filled take memory.
  using Packet = std::array<char, 192U << 10U>;
  std::unique_ptr<Packet> packet_ = std::make_unique_for_overwrite<Packet>();
};

}  // namespace oomcast::collect
