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

/// How long the agent's exit waits for its last alerts to be sent.
constexpr Seconds last_alert_timeout = 4s;

/// The agent's threads and helper processes inherit this.
void pin_to_cpu(std::size_t cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (::sched_setaffinity(0, sizeof only, &only) != 0)
    throw UserError(fmt::format("--cpu: {} is not a CPU that this process may use; `taskset -cp $$` lists those", cpu));
}

/// Root must not read a model from a folder that a user can change, or write through a link in such a folder.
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
      // Under a sticky folder such as /tmp, nobody can replace root's files.
      const bool is_open = S_ISDIR(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 &&
                           ((status.st_mode & S_ISVTX) == 0 || partial == path);
      if (status.st_uid == 0 && !is_open) continue;
      throw UserError(
          fmt::format("others can change {}, so root must not store anything there; set OOMCAST_HOME=/var/lib/oomcast",
                      printable(partial.string())));
    }
  };
  check(whole);
  // Once root has created the folder, nobody else can.
  create_private_folders(whole);
  check(whole);
  check(std::filesystem::weakly_canonical(whole, ignored));
}

/// Receives SIGTERM, SIGINT and SIGHUP through a descriptor. It must be created before any thread is.
class Signals {
 public:
  Signals() {
    sigset_t wanted;
    sigemptyset(&wanted);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&wanted, number);
    sigset_t blocked = wanted;
    // With these two blocked, a closed pipe or a file size limit gives an error and does not end the agent.
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    descriptor_ = Descriptor(::signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  bool wants_stop() {
    read();
    return wants_stop_;
  }

  bool take_reload() {
    read();
    return std::exchange(wants_reload_, false);
  }

 private:
  void read() {
    for (signalfd_siginfo signal{}; ::read(descriptor_.get(), &signal, sizeof signal) == sizeof signal;)
      (signal.ssi_signo == SIGHUP ? wants_reload_ : wants_stop_) = true;
  }

  Descriptor descriptor_;
  bool wants_stop_ = false;
  bool wants_reload_ = false;
};

std::unique_ptr<JobSource> source_for(const AgentOptions& options, const run::Settings& settings, Signals& signals) {
  if (auto queries = options.from_prometheus) {
    queries->transport = http::network().post;
    queries->cancel = [&signals] { return signals.wants_stop(); };
    return std::make_unique<PrometheusSource>(std::move(*queries), settings);
  }
  NodeSource::Options node;
  if (options.under) {
    const auto stat = collect::read_stat(node.files, *options.under);
    if (!stat) throw UserError(fmt::format("--under: there is no process {} here", *options.under));
    node.under = stat->key;
  }
  return std::make_unique<NodeSource>(std::move(node), settings);
}

Bytes own_resident_memory() {
  return collect::size_field(collect::SystemFiles().read("/proc/self/status").value_or(""), "VmRSS").value_or(Bytes());
}

/// The agent's loop, with its source of jobs and its outputs. This is where the clock is read.
class Agent {
 public:
  Agent(const AgentOptions& options, run::Settings settings, Signals& signals)
      : options_(&options),
        signals_(&signals),
        settings_(std::move(settings)),
        watcher_(options.from_prometheus ? Watcher::prometheus : Watcher::agent),
        source_(source_for(options, settings_, signals)),
        cluster_(settings_.cluster, settings_.home, settings_.cluster.open_listener(), watcher_, source_->interval()),
        job_table_(forecast_options(), output()) {
    start_sender();
  }

  void run() {
    publish({}, false);
    for (auto due = steady_clock::now() + Seconds(); !signals_->wants_stop();) {
      if (signals_->take_reload()) reload();
      source_->receive();
      if (steady_clock::now() >= due) {
        const bool has_more = round();
        due = has_more ? steady_clock::now() : std::max<decltype(due)>(due + source_->interval(), steady_clock::now());
      }
      print_notices();
      std::array<pollfd, 2> wanted{
          {{.fd = signals_->descriptor(), .events = POLLIN}, {.fd = source_->descriptor(), .events = POLLIN}}};
      if (!signals_->wants_stop())
        ::poll(wanted.data(), wanted.size(), poll_timeout(std::min<Seconds>(due - steady_clock::now(), 1s)));
    }
    if (sender_) sender_->begin_shutdown(last_alert_timeout);
    source_->finish(job_table_);
    cluster_.finish();
    stop_sender();
    print_notices();
    console_.flush(1s);
  }

 private:
  bool round() {
    const auto began = steady_clock::now();
    const JobSource::RoundResult result = source_->round(job_table_);
    if (result.is_complete) {
      jobs_ = job_table_.review(
          system_clock::now(), [&](cluster::PeerQuestions questions) { return cluster_.ask(std::move(questions)); },
          [&](const std::string& id) { return source_->is_current(id); });
      health_.last_round = system_clock::now();
      health_.round_time = steady_clock::now() - began;
    }
    publish(jobs_, result.has_alerts);
    return result.has_more;
  }

  void publish(std::vector<JobView> jobs, bool has_alerts) {
    NodeSnapshot snapshot{.node = node_, .watcher = watcher_, .jobs = std::move(jobs)};
    source_->report(snapshot.errors, health_);
    health_.interval = source_->interval();
    health_.cpu_time = collect::process_cpu_time();
    health_.resident = own_resident_memory();
    snapshot.agent = health_;
    snapshot.valid_for = 2 * source_->interval() + source_->longest_round();
    cluster_.publish(std::move(snapshot), has_alerts);
  }

  void reload() {
    try {
      run::Settings settings = options_->read_settings();
      if (settings.cluster.listen != settings_.cluster.listen)
        print_notice("restart the agent to listen on the new address");
      const bool has_other_channels = settings.channels != settings_.channels;
      settings_ = std::move(settings);
      source_->configure(settings_);
      cluster_.configure(settings_.cluster);
      job_table_.configure(forecast_options());
      if (has_other_channels) {
        start_sender();
        job_table_.repeat_active_alerts();
      }
      health_.is_config_ok = true;
      print_notice("reloaded the config");
    } catch (const UserError& error) {
      health_.is_config_ok = false;
      print_notice(fmt::format("keeping the last config: {}", error.what()));
    }
  }

  forecast::Options forecast_options() {
    run::Settings loaded = settings_;
    for (const std::string& notice : run::load_models_and_profile(loaded, std::nullopt)) print_notice(notice);
    return loaded.forecast;
  }

  AgentOutput output() {
    return {.log =
                [this](const JobIdentity& job, const std::string& line, const std::string& below) {
                  const std::string owner = job.user.empty() ? "" : fmt::format(" ({} of {})", job.process, job.user);
                  console_.print(report::stamped_line(system_clock::now(), job.id + owner + ": " + line) + below);
                },
            .send =
                [this](alerts::AlertUpdate update) {
                  if (sender_) sender_->post(std::move(update));
                },
            .run = run_id_};
  }

  void start_sender() {
    // What the old sender has not sent stays in the outboxes, for the new one.
    sender_.reset();
    if (!settings_.channels.empty())
      sender_.emplace(alerts::sender_config_for(settings_.channels, settings_.home, run_id_));
  }

  void stop_sender() {
    for (const alerts::DeliveryStatus& status : sender_ ? sender_->finish() : std::vector<alerts::DeliveryStatus>()) {
      if (const auto notice = alerts::undelivered_notice(status)) print_notice(*notice);
    }
  }

  void print_notices() {
    for (const auto& notices : {cluster_.take_notices(), source_->take_notices(),
                                sender_ ? sender_->check_status() : std::vector<std::string>()}) {
      for (const std::string& notice : notices) print_notice(notice);
    }
    console_.flush();
  }

  void print_notice(const std::string& notice) { console_.print(report::notice_line(notice)); }

  const AgentOptions* options_;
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

void run_agent(const AgentOptions& options) {
  run::Settings settings = options.read_settings();
  if (options.cpu) pin_to_cpu(*options.cpu);
  require_trusted_home(settings.home);
  Signals signals;
  Agent(options, std::move(settings), signals).run();
}

}  // namespace oomcast::agent
