// Where `top` hears of jobs.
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
  std::string configured_token;  ///< Good for other servers too, so it is sent with more care.
  std::string ca_file;
  bool is_direct = false;  ///< An address within the cluster, which a proxy for the internet cannot reach.
  std::optional<std::uint16_t> local_port;  ///< Empty unless it is on this machine.
  std::filesystem::path home;               ///< Where the user's own servers keep their tokens.
};

class Sources {
 public:
  /// The runs under `home`, and those of `agent` if it is there. Without a home, the server must answer.
  Sources(std::optional<std::filesystem::path> home, std::optional<Server> server)
      : home_(std::move(home)), server_(std::move(server)) {}

  /// May wait for a disk or the network. Where a server is lost, its jobs stay as they were last seen.
  Snapshot look(const http::Cancel& cancel);

 private:
  struct Followed {
    std::shared_ptr<CurveStore> curve_store;
    Seconds read_until{};
    std::chrono::steady_clock::time_point advanced_at;
    Seconds pace{};  ///< Between the last two times that it had more.

    /// Reads what is new. Returns for how long nothing has been, if that is longer than is usual for this run.
    std::optional<Seconds> catch_up(const std::filesystem::path& path);
  };

  void add_recorded(const std::filesystem::path& home, Snapshot& snapshot);
  void add_served(const Server& server, const http::Cancel& cancel, Snapshot& snapshot);
  [[nodiscard]] std::string token_for(const Server& server) const;
  std::string ask(const Server& server, const http::Cancel& cancel);

  std::optional<std::filesystem::path> home_;
  std::optional<Server> server_;
  std::map<std::filesystem::path, Followed> followed_;
  std::map<std::filesystem::path, std::filesystem::file_time_type> over_;  ///< Not opened again unless they change.
  std::set<std::pair<std::string, int>> recorded_pids_;                    ///< With their hosts.
  std::optional<report::Overview> overview_;
  std::chrono::steady_clock::time_point heard_at_;
};

/// Takes over the terminal until the user quits. It begins with `first`, and looks at `sources` again every second.
void show_live(Sources sources, Snapshot first, bool has_colour, bool has_unicode);

}  // namespace oomcast::top
