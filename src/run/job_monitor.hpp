#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "alerts/compose/notifier.hpp"
#include "analyzer/cause_policy.hpp"
#include "analyzer/pipeline.hpp"
#include "collect/host_collector.hpp"
#include "report/text/console.hpp"
#include "run/attribution.hpp"
#include "run/context.hpp"
#include "run/job_cluster_link.hpp"
#include "run/job_gpus.hpp"
#include "run/job_hooks.hpp"
#include "run/job_secrets.hpp"
#include "run/post_mortem.hpp"
#include "run/recorder.hpp"
#include "run/rescue.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// Watches one live job: samples on time, tells the user, and records. This is where the clock is read.
class JobMonitor {
 public:
  struct Job {
    collect::TreeRoot root;
    collect::Environment environment;
    std::vector<std::string> command;
    std::vector<std::string> notices;
    Seconds age{};  ///< For how long it has been running.
  };

  /// They are opened before the job starts, so that it reaches them however late the watcher is.
  struct Sockets {
    collect::LocalListener probes;
    collect::LocalListener hooks;
    std::optional<http::Listener> server;
  };

  JobMonitor(const Settings& settings, const Job& job, Sockets sockets);

  /// Prints the start line, if the GPU driver answers soon. Otherwise the line comes when it has.
  void announce();

  /// Samples the job whose main process is `pid` until `wake` can be read, and returns true, or until `is_over` says
  /// so. `wake` may be negative, and `is_over` is asked at least once a second.
  bool watch(int pid, int wake, const std::function<bool()>& is_over);

  /// Ends the recording and prints the summary. Whether the job was OOM-killed is found out here.
  Report finish(RunState state, JobExit exit);

 private:
  [[nodiscard]] Seconds now() const { return std::chrono::steady_clock::now() - origin_; }
  bool wait(Seconds until, int wake);
  void sample(Seconds time);
  void add_hook_reports(Observation& observation);
  void collect_gpus();
  void update_outpost();
  Explanation explain_end(const JobExit& exit);
  /// Ends the recording, and adds the run to its profile. Returns whether it is recorded.
  bool keep(const Report& last);
  void handle(const Observation& observation);
  void handle(const Series& series, const Alert& alert);
  void handle(const Event& event);
  void tell(const Event& event);
  void tell(const std::string& text, const std::string& below = {});
  /// The start line, once: as soon as the GPUs are known, or `regardless` of that.
  std::optional<std::string> take_start_line(bool regardless);
  [[nodiscard]] Rescue::Job job_to_rescue() const;
  [[nodiscard]] Report report() { return with_run(pipeline_.report()); }
  [[nodiscard]] Report with_run(Report report);
  [[nodiscard]] bool was_oom_killed(const JobExit& exit) const;

  Settings settings_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  JobSecrets secrets_;
  Run run_;
  std::vector<std::string> recall_notices_;
  report::Console console_;
  collect::HostCollector host_;
  std::optional<JobGpus> gpus_;
  JobHooks hooks_;
  analyzer::Pipeline pipeline_;
  Attribution attribution_;
  std::map<SeriesId, analyzer::CausePolicy> cause_tellers_;  ///< By the resource of their findings.
  analyzer::Incident incident_;
  Rescue rescue_;
  Context context_;
  std::optional<PostMortem> post_mortem_;
  std::optional<Recorder> recorder_;
  std::optional<alerts::Notifier> notifier_;
  std::optional<JobClusterLink> cluster_;
  Seconds next_sample_{};
  Seconds last_sample_{};
  std::optional<Seconds> extra_sample_;  ///< One that a hook has asked for, off the beat.
  Seconds next_flush_{};
  std::optional<Seconds> last_oom_kill_;
  std::optional<GpuOom> last_gpu_oom_;
  bool announced_ = false;
};

}  // namespace oomcast::run
