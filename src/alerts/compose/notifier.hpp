// The entry points of alerting: for a job, and for the `alert` command.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "alerts/compose/composer.hpp"
#include "alerts/queue/sender_link.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::alerts {

SenderConfig sender_config_for(const std::vector<Channel>& channels, const std::filesystem::path& home,
                               const std::string& run);

/// What became of each channel's messages, and what else the user should know.
struct DeliveryReport {
  std::vector<DeliveryStatus> statuses;
  std::vector<std::string> notices;
};

/// Sends a test message to each channel at once.
DeliveryReport test_channels(const std::vector<Channel>& channels, const std::filesystem::path& home);

/// Sends the messages that earlier runs left undelivered.
DeliveryReport flush_outboxes(const std::vector<Channel>& channels, const std::filesystem::path& home);

/// The JSON output of `alert test` and `alert flush`.
std::string channels_json(std::span<const DeliveryStatus> statuses);

/// A notice for the end of a run. Empty if everything was delivered.
std::optional<std::string> undelivered_notice(const DeliveryStatus& status);

/// Sends one job's alerts and events to the channels. Only `finish` blocks.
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

  void note_start(int pid) { composer_.note_start(pid); }
  void mask(const Masker& secrets) { composer_.mask(secrets); }

  void notify(const Series& series, const Alert& alert, std::vector<Finding> findings,
              const std::optional<Event>& rescue) {
    link_.post(composer_.update_for(series, alert, std::move(findings), rescue));
  }
  void notify(const Event& event);

  /// Call this regularly. Returns notices for the user.
  std::vector<std::string> check_status() { return link_.check_status(); }

  /// The job has ended. Later events are kept for `conclude`.
  void note_end() { has_ended_ = true; }

  /// Posts the last messages, and gives the sender a few seconds to deliver them.
  void conclude(const Report& report);

  /// Waits until they are delivered or that time is up. Returns notices about undelivered messages.
  std::vector<std::string> finish();

 private:
  AlertComposer composer_;
  SenderLink link_;
  bool has_ended_ = false;
};

}  // namespace oomcast::alerts
