#include "alerts/compose/notifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "alerts/compose/alert_text.hpp"
#include "alerts/compose/composer.hpp"
#include "alerts/queue/sender_link.hpp"
#include "base/command_line.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "collect/proc/machine.hpp"
#include "store/recording_store.hpp"

namespace oomcast::alerts {
namespace {

/// Beyond the longest timeout: for the courier to start, and for a minute's rate limit to pass.
constexpr Seconds test_slack = 5s;
constexpr Seconds flush_slack = 70s;

DeliveryReport run_errand(SenderConfig errand, Seconds slack) {
  Seconds timeout = slack;
  for (const Channel& channel : errand.channels) timeout = std::max(timeout, channel.timeout + slack);
  SenderLink link(std::move(errand));
  link.begin_shutdown(timeout);
  return {link.finish(), link.check_status()};
}

}  // namespace

SenderConfig sender_config_for(const std::vector<Channel>& channels, const std::filesystem::path& home,
                               const std::string& run) {
  SenderConfig errand{channels, home.string(), host_name(), run};
  const collect::SystemFiles files;
  const auto certificates = collect::find_certificates(files, collect::read_environment(files, ::getpid()));
  for (Channel& channel : errand.channels) {
    if (channel.ca_file.empty()) channel.ca_file = certificates.value_or("");
  }
  return errand;
}

DeliveryReport test_channels(const std::vector<Channel>& channels, const std::filesystem::path& home) {
  SenderConfig errand = sender_config_for(channels, home, store::RecordingStore::new_id());
  AlertMessage& bulletin = errand.test.emplace(test_message(errand.host, std::chrono::system_clock::now()));
  bulletin.id = bulletin.incident = errand.run + "-test";
  return run_errand(std::move(errand), test_slack);
}

DeliveryReport flush_outboxes(const std::vector<Channel>& channels, const std::filesystem::path& home) {
  return run_errand(sender_config_for(channels, home, store::RecordingStore::new_id()), flush_slack);
}

std::string channels_json(std::span<const DeliveryStatus> remainders) {
  using Json = nlohmann::ordered_json;
  Json channels = Json::array();
  for (const DeliveryStatus& left : remainders) {
    channels.push_back({{"name", left.channel},
                        {"type", left.service},
                        {"ok", left.is_clear()},
                        {"delivered", left.delivered},
                        {"undelivered", left.undelivered},
                        {"error", left.is_clear() ? Json() : Json(left.problem)}});
  }
  return Json{{"schema", 1}, {"channels", channels}}.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::optional<std::string> undelivered_notice(const DeliveryStatus& remainder) {
  if (remainder.is_clear()) return std::nullopt;
  const std::size_t count = remainder.undelivered;
  if (count == 0) return fmt::format("alerts to {} may be undelivered: {}", remainder.channel, remainder.problem);
  return fmt::format("{} alert{} to {} undelivered ({}); {}", count, count == 1 ? "" : "s", remainder.channel,
                     remainder.problem,
                     remainder.is_kept ? "kept for the next run or `oomcast alert flush`" : "not kept");
}

namespace {

constexpr Seconds delivery_timeout = 4s;
static_assert(delivery_timeout + SenderLink::overtime < 5s, "the promised bound on the delay of the exit");
constexpr std::size_t longest_job = 200;

AlertComposer reporter_for(const Notifier::Options& options, const Run& run, int root,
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

Notifier::Notifier(const Notifier::Options& options, const Run& run, int root, const collect::Environment& environment)
    : reporter_(reporter_for(options, run, root, environment)),
      link_(sender_config_for(options.channels, options.home, run.id)) {}

void Notifier::tell(const Event& event) {
  if (has_ended_) {
    reporter_.hold(event);
  } else {
    link_.post(reporter_.tell(event));
  }
}

void Notifier::conclude(const Report& report) {
  for (AlertUpdate& news : reporter_.conclude(report)) link_.post(std::move(news));
  link_.begin_shutdown(delivery_timeout);
}

std::vector<std::string> Notifier::finish() {
  const auto remainders = link_.finish();
  std::vector<std::string> notices = link_.check_status();
  for (const DeliveryStatus& remainder : remainders) {
    if (auto notice = undelivered_notice(remainder)) notices.push_back(std::move(*notice));
  }
  return notices;
}

}  // namespace oomcast::alerts
