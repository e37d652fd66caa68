// The series of dcgm-exporter, cAdvisor and kube-state-metrics, as the memory of jobs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/prometheus/client.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

inline constexpr std::string_view gpu_usage_metric = "DCGM_FI_DEV_FB_USED";

/// One series of usage, with the job that it belongs to.
struct Exported {
  JobIdentity identity;
  Series series;
  std::string launch_id;        ///< Changes when the container is restarted.
  std::vector<Sample> samples;  ///< Their times count from 1970.
};

/// The limits that go with series of usage.
class ExportedLimits {
 public:
  /// `matchers` narrow the queries, and may be empty. Each throws `QueryError`.
  void fetch_for_gpus(const prometheus::Client& client, const prometheus::Range& range, const std::string& matchers);
  void fetch_for_containers(const prometheus::Client& client, const prometheus::Range& range,
                            const std::string& matchers);

  /// `unit` is that of the series' values. Negative or absurd values are left out.
  [[nodiscard]] Exported read(const prometheus::TimeSeries& usage, Kind kind, Bytes unit) const;

 private:
  using Points = std::vector<prometheus::TimeSeries::Point>;

  std::map<std::string, Points> free_;    ///< By GPU.
  std::map<std::string, Points> limits_;  ///< By container, and by each of its runs.
};

/// Every GPU and container. Throws `QueryError`.
std::vector<Exported> fetch_exported(const prometheus::Client& client, const prometheus::Range& range,
                                     const std::string& matchers);

}  // namespace oomcast::cluster
