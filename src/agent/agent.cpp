#include "agent/agent.hpp"

#include <fmt/format.h>

#include <array>

#include "agent/confinement.hpp"
#include "agent/node_source.hpp"
#include "agent/signals.hpp"
#include "core/error.hpp"
#include "core/message.hpp"
#include "monitor/errands.hpp"
#include "monitor/outpost/outpost.hpp"
#include "monitor/recall.hpp"
#include "notify/courier_link.hpp"
#include "present/console.hpp"
#include "present/live_text.hpp"
#include "store/catalog.hpp"

namespace oomcast::agent {
namespace {

using std::chrono::steady_clock;
using std::chrono::system_clock;

constexpr Seconds last_alert_patience = 4s;

std::unique_ptr<JobSource> source_for(const Orders& orders, const monitor::Settings& settings, Signals& signals) {
  if (auto options = orders.from_prometheus) {
    options->transport = net::network().post;
    options->cancel = [&signals] { return signals.wants_stop(); };
    return std::make_unique<PrometheusSource>(std::move(*options), settings);
  }
  NodeSource::Options options;
  if (orders.under) {
    const auto stat = collect::read_stat(options.files, *orders.under);
    if (!stat) throw UserError(fmt::format("--under: there is no process {} here", *orders.under));
    options.under = stat->key;
  }
  return std::make_unique<NodeSource>(std::move(options), settings);
}

Bytes own_resident_memory() {
  return collect::size_field(collect::SystemFiles().read("/proc/self/status").value_or(""), "VmRSS").value_or(Bytes());
}

/// The loop, and all that it speaks to. This is where the clock is read.
class Agent {
 public:
  Agent(const Orders& orders, monitor::Settings settings, Signals& signals)
      : orders_(&orders),
        signals_(&signals),
        settings_(std::move(settings)),
        watcher_(orders.from_prometheus ? Watcher::prometheus : Watcher::agent),
        source_(source_for(orders, settings_, signals)),
        outpost_(settings_.fleet, settings_.home, settings_.fleet.open_listener(), watcher_, source_->interval()),
        roster_(forecast_options(), voice()) {
    start_courier();
  }

  void run() {
    publish({}, false);
    for (auto due = steady_clock::now() + Seconds(); !signals_->wants_stop();) {
      if (signals_->take_reload()) reload();
      source_->attend();
      if (steady_clock::now() >= due) {
        const bool has_more = round();
        due = has_more ? steady_clock::now() : std::max<decltype(due)>(due + source_->interval(), steady_clock::now());
      }
      tell_notices();
      std::array<pollfd, 2> wanted{
          {{.fd = signals_->descriptor(), .events = POLLIN}, {.fd = source_->descriptor(), .events = POLLIN}}};
      if (!signals_->wants_stop())
        ::poll(wanted.data(), wanted.size(), poll_timeout(std::min<Seconds>(due - steady_clock::now(), 1s)));
    }
    if (courier_) courier_->wind_up(last_alert_patience);
    source_->finish(roster_);
    outpost_.finish();
    stop_courier();
    tell_notices();
    console_.flush(1s);
  }

 private:
  bool round() {
    const auto began = steady_clock::now();
    const JobSource::Outcome outcome = source_->round(roster_);
    if (outcome.is_complete) {
      jobs_ = roster_.review(
          system_clock::now(), [&](fleet::Questions questions) { return outpost_.ask(std::move(questions)); },
          [&](const std::string& id) { return source_->is_current(id); });
      health_.last_round = system_clock::now();
      health_.round_time = steady_clock::now() - began;
    }
    publish(jobs_, outcome.has_news);
    return outcome.has_more;
  }

  void publish(std::vector<JobView> jobs, bool is_news) {
    Board board{.node = node_, .watcher = watcher_, .jobs = std::move(jobs)};
    source_->report(board.errors, health_);
    health_.interval = source_->interval();
    health_.cpu_time = collect::process_cpu_time();
    health_.resident = own_resident_memory();
    board.agent = health_;
    board.good_for = 2 * source_->interval() + source_->longest_round();
    outpost_.publish(std::move(board), is_news);
  }

  void reload() {
    try {
      monitor::Settings settings = orders_->read_settings();
      if (settings.fleet.listen != settings_.fleet.listen) say("a new address to listen on takes a restart");
      const bool has_other_channels = settings.channels != settings_.channels;
      settings_ = std::move(settings);
      source_->configure(settings_);
      outpost_.configure(settings_.fleet);
      roster_.configure(forecast_options());
      if (has_other_channels) {
        start_courier();
        roster_.repeat_standing();
      }
      health_.is_config_ok = true;
      say("reloaded the config");
    } catch (const UserError& error) {
      health_.is_config_ok = false;
      say(fmt::format("keeping the last config: {}", error.what()));
    }
  }

  forecast::Options forecast_options() {
    monitor::Settings recalled = settings_;
    for (const std::string& notice : monitor::recall(recalled, std::nullopt)) say(notice);
    return recalled.forecast;
  }

  Voice voice() {
    return {.log =
                [this](const JobIdentity& job, const std::string& line, const std::string& below) {
                  const std::string owner = job.user.empty() ? "" : fmt::format(" ({} of {})", job.process, job.user);
                  console_.say(present::stamped_line(system_clock::now(), job.id + owner + ": " + line) + below);
                },
            .send =
                [this](notify::News news) {
                  if (courier_) courier_->post(std::move(news));
                },
            .run = run_id_};
  }

  void start_courier() {
    // What it has not sent stays in the outboxes, for the next.
    courier_.reset();
    if (!settings_.channels.empty()) courier_.emplace(monitor::errand_for(settings_, run_id_));
  }

  void stop_courier() {
    for (const Remainder& remainder : courier_ ? courier_->finish() : std::vector<Remainder>()) {
      if (const auto notice = monitor::undelivered_notice(remainder)) say(*notice);
    }
  }

  void tell_notices() {
    for (const auto& notices : {outpost_.take_notices(), source_->take_notices(),
                                courier_ ? courier_->look_after() : std::vector<std::string>()}) {
      for (const std::string& notice : notices) say(notice);
    }
    console_.flush();
  }

  void say(const std::string& notice) { console_.say(present::notice_line(notice)); }

  const Orders* orders_;
  Signals* signals_;
  monitor::Settings settings_;
  std::string node_ = settings_.fleet.node_name();
  std::string run_id_ = store::Catalog::new_id();
  Watcher watcher_;
  present::Console console_{STDERR_FILENO};
  std::unique_ptr<JobSource> source_;
  monitor::Outpost outpost_;
  Roster roster_;
  std::optional<notify::CourierLink> courier_;
  std::vector<JobView> jobs_;  ///< As of the last complete round.
  AgentHealth health_;
};

}  // namespace

void run_agent(const Orders& orders) {
  monitor::Settings settings = orders.read_settings();
  if (orders.cpu) pin_to_cpu(*orders.cpu);
  require_trusted_home(settings.home);
  Signals signals;
  Agent(orders, std::move(settings), signals).run();
}

}  // namespace oomcast::agent
