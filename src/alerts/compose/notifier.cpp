#include "alerts/compose/notifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/command_line.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "collect/proc/machine.hpp"
#include "store/recording_store.hpp"

namespace oomcast::alerts {
namespace {

/// How long the last messages may delay oomcast's exit.
constexpr Seconds delivery_timeout = 4s;
static_assert(delivery_timeout + SenderLink::overtime < 5s, "the promised bound on the delay of the exit");

/// The length of the job's name or command in a message.
constexpr std::size_t longest_job = 200;

/// Added to the longest timeout of any channel: time for the sender to start, and for a minute's rate limit to pass.
constexpr Seconds test_slack = 5s;
constexpr Seconds flush_slack = 70s;

DeliveryReport run_sender(SenderConfig config, Seconds slack) {
  Seconds timeout = slack;
  for (const Channel& channel : config.channels) timeout = std::max(timeout, channel.timeout + slack);
  SenderLink link(std::move(config));
  link.begin_shutdown(timeout);
  return {link.finish(), link.check_status()};
}

AlertComposer composer_for(const Notifier::Options& options, const Run& run, int root,
                           const collect::Environment& environment) {
  const std::string job =
      options.name ? shortened(*options.name, longest_job) : shortened_command(run.command, longest_job);
  const auto slurm = environment.find("SLURM_JOB_ID");
  const std::string suffix = slurm == environment.end() ? "" : " (Slurm " + shortened(slurm->second, 20) + ")";
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink(collect::proc_path(root, "cwd"), ignored);
  return {{.run = run,
           .job = printable(job + suffix),
           .is_recorded = options.is_recorded,
           .origin = std::chrono::system_clock::now()},
          job_topic(run.command, options.name, folder, environment)};
}

}  // namespace

SenderConfig sender_config_for(const std::vector<Channel>& channels, const std::filesystem::path& home,
                               const std::string& run) {
  SenderConfig config{channels, home.string(), host_name(), run};
  const collect::SystemFiles files;
  const auto certificates = collect::find_certificates(files, collect::read_environment(files, ::getpid()));
  for (Channel& channel : config.channels) {
    if (channel.ca_file.empty()) channel.ca_file = certificates.value_or("");
  }
  return config;
}

DeliveryReport test_channels(const std::vector<Channel>& channels, const std::filesystem::path& home) {
  SenderConfig config = sender_config_for(channels, home, store::RecordingStore::new_id());
  AlertMessage& message = config.test.emplace(test_message(config.host, std::chrono::system_clock::now()));
  message.id = message.incident = config.run + "-test";
  return run_sender(std::move(config), test_slack);
}

DeliveryReport flush_outboxes(const std::vector<Channel>& channels, const std::filesystem::path& home) {
  return run_sender(sender_config_for(channels, home, store::RecordingStore::new_id()), flush_slack);
}

std::string channels_json(std::span<const DeliveryStatus> statuses) {
  using Json = nlohmann::ordered_json;
  Json channels = Json::array();
  for (const DeliveryStatus& status : statuses) {
    channels.push_back({{"name", status.channel},
                        {"type", status.service},
                        {"ok", status.is_clear()},
                        {"delivered", status.delivered},
                        {"undelivered", status.undelivered},
                        {"error", status.is_clear() ? Json() : Json(status.problem)}});
  }
  return Json{{"schema", 1}, {"channels", channels}}.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::optional<std::string> undelivered_notice(const DeliveryStatus& status) {
  if (status.is_clear()) return std::nullopt;
  const std::size_t count = status.undelivered;
  if (count == 0) return fmt::format("alerts to {} may be undelivered: {}", status.channel, status.problem);
  return fmt::format("{} alert{} to {} undelivered ({}); {}", count, count == 1 ? "" : "s", status.channel,
                     status.problem, status.is_kept ? "kept for the next run or `oomcast alert flush`" : "not kept");
}

Notifier::Notifier(const Options& options, const Run& run, int root, const collect::Environment& environment)
    : composer_(composer_for(options, run, root, environment)),
      link_(sender_config_for(options.channels, options.home, run.id)) {}

void Notifier::notify(const Event& event) {
  if (has_ended_) {
    composer_.defer(event);
  } else {
    link_.post(composer_.update_for(event));
  }
}

void Notifier::conclude(const Report& report) {
  for (AlertUpdate& update : composer_.conclude(report)) link_.post(std::move(update));
  link_.begin_shutdown(delivery_timeout);
}

std::vector<std::string> Notifier::finish() {
  const auto statuses = link_.finish();
  std::vector<std::string> notices = link_.check_status();
  for (const DeliveryStatus& status : statuses) {
    if (auto notice = undelivered_notice(status)) notices.push_back(std::move(*notice));
  }
  return notices;
}

}  // namespace oomcast::alerts
