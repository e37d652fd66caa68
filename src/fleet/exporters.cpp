#include "fleet/exporters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "fleet/naming.hpp"

namespace oomcast::fleet {
namespace {

using prometheus::TimeSeries;

std::string selector(std::string_view metric, std::string_view own, const std::string& more) {
  return fmt::format("{}{{{}{}{}}}", metric, own, own.empty() || more.empty() ? "" : ",", more);
}

/// Under Kubernetes, a series without a container is a sum, and POD is the sandbox. Elsewhere containers have a name.
std::string of_containers(std::string_view metric, const std::string& matchers) {
  return selector(metric, R"(container!="",container!="POD")", matchers) + " or " +
         selector(metric, R"(name!="",pod="")", matchers);
}

std::string first_label(const TimeSeries& series, std::initializer_list<const char*> labels) {
  for (const char* const name : labels) {
    if (std::string value = series.label(name); !value.empty()) return value;
  }
  return {};
}

std::string gpu_name(const TimeSeries& series) {
  const std::string instance = series.label("GPU_I_ID");
  return "gpu" + series.label("gpu") + (instance.empty() ? "" : ".mig" + instance);
}

JobIdentity owner_of(const TimeSeries& series, Kind kind) {
  JobIdentity identity{.node = first_label(series, {"Hostname", "hostname", "node", "instance"}),
                       .slurm_job = series.label("hpc_job")};
  // A GPU that no pod has is left with the labels of the scrape, which name the exporter's own.
  if (const std::string pod = series.label("pod"); kind == Kind::host || !contains(pod, "dcgm-exporter")) {
    identity.pod = pod;
    identity.name_space = pod.empty() ? "" : series.label("namespace");
    identity.container = pod.empty() && kind == Kind::host ? series.label("name") : series.label("container");
  }
  if (!identity.pod.empty()) {
    identity.id = fmt::format("{}/{}/{}", identity.name_space, identity.pod, identity.container);
  } else if (!identity.slurm_job.empty()) {
    identity.id = fmt::format("{}/slurm-{}", identity.node, identity.slurm_job);
  } else {
    identity.id = fmt::format("{}/{}", identity.node, kind == Kind::gpu ? gpu_name(series) : identity.container);
  }
  if (const std::string cluster = series.label("cluster"); !cluster.empty()) identity.id.insert(0, cluster + "/");
  identity.group = group_of(identity, {});
  if (const std::string image = series.label("image"); kind == Kind::host && !image.empty())
    identity.program = Digest().add(identity.name_space).add("/").add(identity.container).add(image).text();
  return identity;
}

std::string key_of(const TimeSeries& series, Kind kind) {
  return owner_of(series, kind).id + (kind == Kind::gpu ? "/" + gpu_name(series) : "");
}

bool is_size(Bytes size) { return size >= Bytes() && size < largest_size; }

/// Several series may tell of one thing: from a container's earlier runs, or from two scrapers.
void join(std::vector<TimeSeries::Point>& points, const std::vector<TimeSeries::Point>& more) {
  const auto middle = points.insert(points.end(), more.begin(), more.end());
  std::ranges::inplace_merge(points, middle, {}, &TimeSeries::Point::time);
}

}  // namespace

void ExportedLimits::fetch_for_gpus(const prometheus::Client& client, const prometheus::Range& range,
                                    const std::string& matchers) {
  for (const TimeSeries& series : client.over(range, selector("DCGM_FI_DEV_FB_FREE", "", matchers)))
    join(free_[key_of(series, Kind::gpu)], series.points);
}

void ExportedLimits::fetch_for_containers(const prometheus::Client& client, const prometheus::Range& range,
                                          const std::string& matchers) {
  // cAdvisor says 0 for no limit. Some charts drop that metric, so the pod's own word is taken too.
  const std::string declared = selector("kube_pod_container_resource_limits", R"(resource="memory")", matchers);
  const std::string query = fmt::format("({}) > 0 or on (cluster, namespace, pod, container) {}",
                                        of_containers("container_spec_memory_limit_bytes", matchers), declared);
  for (const TimeSeries& series : client.over(range, query)) join(limits_[key_of(series, Kind::host)], series.points);
}

Exported ExportedLimits::read(const TimeSeries& usage, Kind kind, Bytes unit) const {
  Exported exported{.identity = owner_of(usage, kind), .series = {kind, std::string(host_resource)}};
  if (kind == Kind::gpu) {
    exported.series = {kind, gpu_name(usage), "", {{"uuid", usage.label("UUID")}, {"model", usage.label("modelName")}}};
  } else {
    exported.incarnation = first_label(usage, {"id", "name"});
  }
  const auto& table = kind == Kind::gpu ? free_ : limits_;
  const auto found = table.find(key_of(usage, kind));
  const auto others = found != table.end() ? std::span(found->second) : std::span<const TimeSeries::Point>();
  for (const auto& [time, value] : usage.points) {
    Sample sample{.time = time.time_since_epoch(), .used = value * unit};
    const auto other = std::ranges::lower_bound(others, time, {}, &TimeSeries::Point::time);
    if (other != others.end() && other->time == time && is_size(Bytes(other->value)))
      sample.limit = kind == Kind::gpu ? sample.used + other->value * 1_MiB : Bytes(other->value);
    sample.source = kind == Kind::gpu ? Source::nvml : Source::procfs;
    if (is_size(sample.used)) exported.samples.push_back(std::move(sample));
  }
  return exported;
}

std::vector<Exported> fetch_exported(const prometheus::Client& client, const prometheus::Range& range,
                                     const std::string& matchers) {
  ExportedLimits limits;
  std::vector<Exported> all;
  // Not the working set, which counts the page cache that a data loader keeps active.
  const auto containers = client.over(range, of_containers("container_memory_rss", matchers));
  if (!containers.empty()) limits.fetch_for_containers(client, range, matchers);
  all.reserve(containers.size());
  for (const TimeSeries& usage : containers) all.push_back(limits.read(usage, Kind::host, Bytes(1)));

  const auto gpus = client.over(range, selector(gpu_usage_metric, "", matchers));
  if (!gpus.empty()) limits.fetch_for_gpus(client, range, matchers);
  for (const TimeSeries& usage : gpus) all.push_back(limits.read(usage, Kind::gpu, 1_MiB));
  return all;
}

}  // namespace oomcast::fleet
