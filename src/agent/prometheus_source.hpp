#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/job_table.hpp"
#include "cluster/prometheus/client.hpp"
#include "cluster/prometheus/exporters.hpp"

namespace oomcast::agent {

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  /// The parts of one job go to the same shard, so that they can be compared.
  [[nodiscard]] bool has(const JobIdentity& identity) const;
};

/// Takes the jobs of a whole cluster from the series that its exporters give. It keeps nothing on the disk: after a
/// restart, or when Prometheus can be reached again, it reads what it has missed.
class PrometheusSource final : public JobSource {
 public:
  struct Options {
    std::string url;
    Shard shard;
    std::string matchers;
    Seconds backfill = 2h;
    prometheus::Transport transport;
    http::Cancel cancel = [] { return false; };
    std::function<Moment()> clock = std::chrono::system_clock::now;
  };

  PrometheusSource(Options options, const run::Settings& settings);

  void configure(const run::Settings& settings) override;
  [[nodiscard]] Seconds interval() const override { return interval_; }
  [[nodiscard]] Seconds longest_round() const override { return 10min; }

  /// Throws `UserError` if the very first query is refused as wrong.
  RoundResult round(JobTable& job_table) override;
  [[nodiscard]] bool is_current(const std::string& id) const override;
  void report(std::map<ErrorSource, std::size_t>& errors, AgentHealth& health) override;

 private:
  using Parts = std::vector<const cluster::Exported*>;
  using Samples = std::vector<std::pair<const cluster::Exported*, const Sample*>>;  ///< The samples of one moment.

  struct Job {
    Seconds origin{};
    Seconds latest{};
    std::string launch_id;  ///< Changes when the container is restarted.
    std::vector<std::string> recent_launch_ids;
    std::map<SeriesId, Seconds> sampled;  ///< The time of the last sample of each series.
    int absences = 0;                     ///< The number of rounds in a row in which the job had no samples.
  };

  std::size_t fetch(const prometheus::Range& range, JobTable& job_table, RoundResult& result);
  bool add_samples(const Parts& parts, JobTable& job_table);
  bool take(Seconds time, const Samples& samples, Job& job, TrackedJob& tracked) const;
  /// Several runs of a container may have a sample at the same moment. Returns the current run, or null if there is
  /// none.
  static const cluster::Exported* choose_run(const Samples& samples, Job& job);
  void finish_round(JobTable& job_table);

  Options options_;
  Seconds interval_;
  prometheus::Chunks chunks_;
  prometheus::Endpoint endpoint_;
  std::size_t max_jobs_ = 0;
  std::optional<Bytes> limit_;
  std::map<std::string, Job> jobs_;
  std::size_t skipped_ = 0;
  std::size_t failures_ = 0;
  bool is_failing_ = false;
  bool has_fetched_ = false;
  bool has_caught_up_ = false;
};

}  // namespace oomcast::agent
