// Where `top` gets its jobs from: the local recordings, and a server.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "cluster/http/http.hpp"
#include "report/top/screen.hpp"

namespace oomcast::top {

struct Server {
  std::string url;  ///< With a slash at its end.
  std::string name;
  std::string token;             ///< From its URL.
  std::string configured_token;  ///< From the config. Other servers accept it too, so it is sent with more care.
  std::string ca_file;
  bool is_direct = false;  ///< An address within the cluster, which a proxy for the internet cannot reach.
  std::optional<std::uint16_t> local_port;  ///< Empty unless it is on this machine.
  std::filesystem::path home;               ///< Where the user's own servers keep their tokens.
};

class Sources {
 public:
  /// Lists the runs under `home`, and the jobs of `server` if it responds. Without a home, a server that does not
  /// respond is a problem.
  Sources(std::optional<std::filesystem::path> home, std::optional<Server> server)
      : home_(std::move(home)), server_(std::move(server)) {}

  /// May wait for a disk or the network. If the connection to the server is lost, its jobs keep their last figures.
  Snapshot poll(const http::Cancel& cancel);

 private:
  struct LiveRun {
    std::shared_ptr<CurveStore> curve_store;
    Seconds read_until{};
    std::chrono::steady_clock::time_point advanced_at;
    Seconds usual_gap{};  ///< The time between the last two polls that found new samples.

    /// Reads the new samples. Returns how long there have been none, if that is unusually long for this run.
    std::optional<Seconds> catch_up(const std::filesystem::path& path);
  };

  void add_recorded(const std::filesystem::path& home, Snapshot& snapshot);
  void add_served(const Server& server, const http::Cancel& cancel, Snapshot& snapshot);
  [[nodiscard]] std::string token_for(const Server& server) const;
  std::string fetch(const Server& server, const http::Cancel& cancel);

  std::optional<std::filesystem::path> home_;
  std::optional<Server> server_;
  std::map<std::filesystem::path, LiveRun> live_runs_;
  std::map<std::filesystem::path, std::filesystem::file_time_type> finished_;  ///< Not opened again unless they change.
  std::set<std::pair<std::string, int>> recorded_pids_;                        ///< With their hosts.
  std::optional<report::Overview> overview_;
  std::chrono::steady_clock::time_point fetched_at_;
};

/// Takes over the terminal until the user quits. It begins with `first`, and polls `sources` every second.
void show_live(Sources sources, Snapshot first, bool has_colour, bool has_unicode);

}  // namespace oomcast::top
