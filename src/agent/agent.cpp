#include "agent/agent.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "agent/node_source.hpp"
#include "alerts/compose/notifier.hpp"
#include "alerts/queue/sender_link.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cluster/cluster_link.hpp"
#include "report/text/console.hpp"
#include "report/text/report_text.hpp"
#include "run/settings.hpp"
#include "store/recording_store.hpp"

namespace oomcast::agent {
namespace {

using std::chrono::steady_clock;
using std::chrono::system_clock;

constexpr Seconds last_alert_timeout = 4s;

std::unique_ptr<JobSource> source_for(const AgentOptions& orders, const run::Settings& settings, Signals& signals) {
  if (auto options = orders.from_prometheus) {
    options->transport = http::network().post;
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
  Agent(const AgentOptions& orders, run::Settings settings, Signals& signals)
      : orders_(&orders),
        signals_(&signals),
        settings_(std::move(settings)),
        watcher_(orders.from_prometheus ? Watcher::prometheus : Watcher::agent),
        source_(source_for(orders, settings_, signals)),
        cluster_(settings_.cluster, settings_.home, settings_.cluster.open_listener(), watcher_, source_->interval()),
        job_table_(forecast_options(), output()) {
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
    if (sender_) sender_->begin_shutdown(last_alert_timeout);
    source_->finish(job_table_);
    cluster_.finish();
    stop_courier();
    tell_notices();
    console_.flush(1s);
  }

 private:
  bool round() {
    const auto began = steady_clock::now();
    const JobSource::Outcome outcome = source_->round(job_table_);
    if (outcome.is_complete) {
      jobs_ = job_table_.review(
          system_clock::now(), [&](cluster::PeerQuestions questions) { return cluster_.ask(std::move(questions)); },
          [&](const std::string& id) { return source_->is_current(id); });
      health_.last_round = system_clock::now();
      health_.round_time = steady_clock::now() - began;
    }
    publish(jobs_, outcome.has_news);
    return outcome.has_more;
  }

  void publish(std::vector<JobView> jobs, bool is_news) {
    NodeSnapshot board{.node = node_, .watcher = watcher_, .jobs = std::move(jobs)};
    source_->report(board.errors, health_);
    health_.interval = source_->interval();
    health_.cpu_time = collect::process_cpu_time();
    health_.resident = own_resident_memory();
    board.agent = health_;
    board.good_for = 2 * source_->interval() + source_->longest_round();
    cluster_.publish(std::move(board), is_news);
  }

  void reload() {
    try {
      run::Settings settings = orders_->read_settings();
      if (settings.cluster.listen != settings_.cluster.listen) say("a new address to listen on takes a restart");
      const bool has_other_channels = settings.channels != settings_.channels;
      settings_ = std::move(settings);
      source_->configure(settings_);
      cluster_.configure(settings_.cluster);
      job_table_.configure(forecast_options());
      if (has_other_channels) {
        start_courier();
        job_table_.repeat_standing_alerts();
      }
      health_.is_config_ok = true;
      say("reloaded the config");
    } catch (const UserError& error) {
      health_.is_config_ok = false;
      say(fmt::format("keeping the last config: {}", error.what()));
    }
  }

  forecast::Options forecast_options() {
    run::Settings recalled = settings_;
    for (const std::string& notice : run::load_models_and_profile(recalled, std::nullopt)) say(notice);
    return recalled.forecast;
  }

  AgentOutput output() {
    return {.log =
                [this](const JobIdentity& job, const std::string& line, const std::string& below) {
                  const std::string owner = job.user.empty() ? "" : fmt::format(" ({} of {})", job.process, job.user);
                  console_.print(report::stamped_line(system_clock::now(), job.id + owner + ": " + line) + below);
                },
            .send =
                [this](alerts::AlertUpdate news) {
                  if (sender_) sender_->post(std::move(news));
                },
            .run = run_id_};
  }

  void start_courier() {
    // What it has not sent stays in the outboxes, for the next.
    sender_.reset();
    if (!settings_.channels.empty())
      sender_.emplace(alerts::sender_config_for(settings_.channels, settings_.home, run_id_));
  }

  void stop_courier() {
    for (const alerts::DeliveryStatus& remainder :
         sender_ ? sender_->finish() : std::vector<alerts::DeliveryStatus>()) {
      if (const auto notice = alerts::undelivered_notice(remainder)) say(*notice);
    }
  }

  void tell_notices() {
    for (const auto& notices : {cluster_.take_notices(), source_->take_notices(),
                                sender_ ? sender_->check_status() : std::vector<std::string>()}) {
      for (const std::string& notice : notices) say(notice);
    }
    console_.flush();
  }

  void say(const std::string& notice) { console_.print(report::notice_line(notice)); }

  const AgentOptions* orders_;
  Signals* signals_;
  run::Settings settings_;
  std::string node_ = settings_.cluster.node_name();
  std::string run_id_ = store::RecordingStore::new_id();
  Watcher watcher_;
  report::Console console_{STDERR_FILENO};
  std::unique_ptr<JobSource> source_;
  cluster::ClusterLink cluster_;
  JobTable job_table_;
  std::optional<alerts::SenderLink> sender_;
  std::vector<JobView> jobs_;  ///< As of the last complete round.
  AgentHealth health_;
};

}  // namespace

void run_agent(const AgentOptions& orders) {
  run::Settings settings = orders.read_settings();
  if (orders.cpu) pin_to_cpu(*orders.cpu);
  require_trusted_home(settings.home);
  Signals signals;
  Agent(orders, std::move(settings), signals).run();
}

void pin_to_cpu(std::size_t cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (::sched_setaffinity(0, sizeof only, &only) != 0)
    throw UserError(fmt::format("--cpu: {} is not a CPU that this process may use; `taskset -cp $$` lists those", cpu));
}

void require_trusted_home(const std::filesystem::path& home) {
  if (::geteuid() != 0) return;
  std::error_code ignored;
  const auto whole = std::filesystem::absolute(home, ignored).lexically_normal();
  const auto check = [&](const std::filesystem::path& path) {
    std::filesystem::path partial;
    for (const auto& part : path) {
      struct stat status{};
      partial /= part;
      if (::lstat(partial.c_str(), &status) != 0) return;
      // Under a sticky folder such as /tmp, nobody can replace what is root's.
      const bool is_open = S_ISDIR(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 &&
                           ((status.st_mode & S_ISVTX) == 0 || partial == path);
      if (status.st_uid == 0 && !is_open) continue;
      throw UserError(
          fmt::format("others can change {}, so root keeps nothing there; set OOMCAST_HOME=/var/lib/oomcast",
                      printable(partial.string())));
    }
  };
  check(whole);
  // Once it is there, nobody else can make it.
  create_private_folders(whole);
  check(whole);
  check(std::filesystem::weakly_canonical(whole, ignored));
}

Signals::Signals() {
  sigset_t heard;
  sigemptyset(&heard);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&heard, number);
  sigset_t blocked = heard;
  // With these two blocked, a closed pipe or a file size limit is an error to report instead of the end.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  descriptor_ = Descriptor(::signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK));
}

bool Signals::wants_stop() {
  read();
  return wants_stop_;
}

bool Signals::take_reload() {
  read();
  return std::exchange(wants_reload_, false);
}

void Signals::read() {
  for (signalfd_siginfo signal{}; ::read(descriptor_.get(), &signal, sizeof signal) == sizeof signal;)
    (signal.ssi_signo == SIGHUP ? wants_reload_ : wants_stop_) = true;
}

}  // namespace oomcast::agent
