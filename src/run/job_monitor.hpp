#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "alerts/compose/notifier.hpp"
#include "analyzer/job_analyzer.hpp"
#include "report/text/console.hpp"
#include "run/job_cluster_link.hpp"
#include "run/job_collector.hpp"
#include "run/post_mortem.hpp"
#include "run/report_details.hpp"
#include "run/rescue.hpp"
#include "run/settings.hpp"
#include "store/recording/recorder.hpp"

namespace oomcast::run {

/// The loop for one live job: it collects ticks on time, records them, gives them to the analyzer, and carries out
/// what the analyzer decides. This is where the clock is read.
class JobMonitor {
 public:
  /// These are opened before the job starts, so that the job can connect however late the watcher is.
  struct Sockets {
    collect::LocalListener probes;
    collect::LocalListener hooks;
    std::optional<http::Listener> server;
  };

  JobMonitor(const Settings& settings, const LiveJob& job, Sockets sockets);

  /// Waits briefly for the GPU driver, before a job is started. Where the driver does not say whose memory is whose,
  /// only a rise above this first poll shows that the job uses a GPU.
  void await_gpus();

  /// Samples the job whose main process is `pid`. Returns true when `wake` can be read, and false when `is_over` says
  /// so. `wake` may be negative, and `is_over` is asked at least once a second.
  bool watch(int pid, int wake, const std::function<bool()>& is_over);

  /// Ends the recording and prints the summary.
  Report finish(const JobEnd& end);

 private:
  [[nodiscard]] Seconds now() const { return std::chrono::steady_clock::now() - origin_; }
  bool wait(Seconds until, int wake);
  void sample(Seconds time);
  void collect_gpus();
  void note_gpus();
  void update_outputs();

  void mask_new_secrets();
  analyzer::Decisions step(const Tick& tick);
  void process(const Tick& tick);
  Tick answer(const analyzer::Requests& requests);
  void update_hooks();
  void carry_out(const analyzer::Decisions& decisions, std::optional<Event>& rescue);
  void print(const std::string& text, const std::string& below);
  void print(const Event& event);

  /// Records and prints an error of oomcast's own. Unlike a tick's notices, it is printed under `--quiet` too.
  void notice(const std::string& text);
  void print_final(const std::optional<std::string>& notice);

  /// Ends the recording, and adds the run to its profile. Returns whether the run is recorded.
  bool store_run(const Report& last);

  [[nodiscard]] Report report(analyzer::JobAnalyzer::Usage usage = analyzer::JobAnalyzer::Usage::before_exit);
  [[nodiscard]] Rescue::Job job_to_rescue() const;

  Settings settings_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  report::Console console_;
  JobCollector collector_;
  Run run_;
  std::vector<std::string> setup_notices_;
  analyzer::JobAnalyzer analyzer_;

  Rescue rescue_;
  ReportDetails details_;
  std::optional<PostMortem> post_mortem_;
  std::optional<store::Recorder> recorder_;
  std::optional<alerts::Notifier> notifier_;
  std::optional<JobClusterLink> cluster_;

  std::size_t secrets_known_ = collector_.masker().count();
  std::int64_t incident_id_ = 0;
  Seconds next_sample_{};
  Seconds last_sample_{};
  std::optional<Seconds> extra_sample_;  ///< When a sample that a hook has asked for is due.
  Seconds next_flush_{};
  bool knows_gpus_ = false;
};

}  // namespace oomcast::run
