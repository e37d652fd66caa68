// What the courier is asked to do, for a job and for the `alert` command.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "alerts/compose/composer.hpp"
#include "alerts/queue/protocol.hpp"
#include "alerts/queue/sender_link.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::alerts {

SenderConfig sender_config_for(const std::vector<Channel>& channels, const std::filesystem::path& home,
                               const std::string& run);

/// What became of each channel's messages, and what else the user should know.
struct DeliveryReport {
  std::vector<DeliveryStatus> remainders;
  std::vector<std::string> notices;
};

/// Sends a test message to each channel at once.
DeliveryReport test_channels(const std::vector<Channel>& channels, const std::filesystem::path& home);

/// Sends what earlier runs have left.
DeliveryReport flush_outboxes(const std::vector<Channel>& channels, const std::filesystem::path& home);

/// The result of `alert test` and `alert flush`.
std::string channels_json(std::span<const DeliveryStatus> remainders);

/// For the end of a run. Empty if all was delivered.
std::optional<std::string> undelivered_notice(const DeliveryStatus& remainder);

/// Gets one job's alerts and events to the channels. Nothing but `finish` waits.
class Notifier {
 public:
  struct Options {
    std::vector<Channel> channels;
    std::filesystem::path home;
    std::optional<std::string> name;  ///< What messages call the job, in place of its command.
    bool is_recorded = false;
  };

  /// `root` is a process that has the job's working directory.
  Notifier(const Options& options, const Run& run, int root, const collect::Environment& environment);

  void note_start(int pid) { reporter_.note_start(pid); }

  void tell(const Series& series, const Alert& alert, std::vector<Finding> findings,
            const std::optional<Event>& rescue) {
    link_.post(reporter_.tell(series, alert, std::move(findings), rescue));
  }
  void tell(const Event& event);

  /// To be called now and then. Returns notices for the user.
  std::vector<std::string> check_status() { return link_.check_status(); }

  /// Events from now on are the job's last words.
  void note_end() { has_ended_ = true; }

  /// Posts the last messages, and starts the few seconds that they are given.
  void conclude(const Report& report);

  /// Waits for the rest of those. Returns notices of what is undelivered.
  std::vector<std::string> finish();

 private:
  AlertComposer reporter_;
  SenderLink link_;
  bool has_ended_ = false;
};

}  // namespace oomcast::alerts
