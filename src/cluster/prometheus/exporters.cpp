#include "cluster/prometheus/exporters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "cluster/peers/job_identity.hpp"

namespace oomcast::cluster {
namespace {

using prometheus::TimeSeries;

/// `matchers` for series whose labels a scrape has renamed, to make room for those of the exporter's own pod.
std::string for_renamed_labels(std::string_view matchers) {
  std::string renamed;
  char quote = 0;
  bool is_escaped = false;
  bool begins_matcher = true;
  for (std::size_t i = 0; i < matchers.size(); ++i) {
    const char c = matchers[i];
    const std::string_view name = matchers.substr(i, matchers.find_first_of("=! ", i) - i);
    if (begins_matcher && (name == "namespace" || name == "pod" || name == "container")) renamed += "exported_";
    renamed += c;
    begins_matcher = quote == 0 && (c == ',' || (begins_matcher && c == ' '));
    if (quote == 0 && (c == '"' || c == '\'' || c == '`')) {
      quote = c;
    } else if (c == quote && !is_escaped) {
      quote = 0;
    }
    is_escaped = quote != '`' && c == '\\' && !is_escaped;
  }
  return renamed;
}

std::string selector(std::string_view metric, std::string_view own, const std::string& more) {
  const std::string start = fmt::format("{}{{{}{}", metric, own, own.empty() || more.empty() ? "" : ",");
  const std::string renamed = for_renamed_labels(more);
  if (renamed == more) return start + more + "}";
  return fmt::format(R"(({0}exported_namespace="",{1}}} or {0}exported_namespace!="",{2}}}))", start, more, renamed);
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

GpuId gpu_of(const prometheus::TimeSeries& series) {
  return {to_number<unsigned>(series.label("gpu")).value_or(0), to_number<unsigned>(series.label("GPU_I_ID"))};
}

JobIdentity owner_of(const TimeSeries& series, Kind kind) {
  JobIdentity identity{.node = first_label(series, {"Hostname", "hostname", "node", "instance"}),
                       .slurm_job = series.label("hpc_job")};
  // A series that belongs to no pod keeps the labels of the scrape, which name the exporter's own pod.
  const std::string pod = series.label("pod");
  if (std::string named = series.label("container_label_io_kubernetes_pod_name"); !named.empty()) {
    identity.pod = std::move(named);
    identity.name_space = series.label("container_label_io_kubernetes_pod_namespace");
    identity.container = series.label("container_label_io_kubernetes_container_name");
  } else if (!pod.empty() && !contains(pod, kind == Kind::gpu ? "dcgm-exporter" : "cadvisor")) {
    identity.pod = pod;
    identity.name_space = series.label("namespace");
    identity.container = series.label("container");
  } else if (kind == Kind::host) {
    identity.container = series.label("name");
  }
  if (!identity.pod.empty()) {
    identity.id = fmt::format("{}/{}/{}", identity.name_space, identity.pod, identity.container);
  } else if (!identity.slurm_job.empty()) {
    identity.id = fmt::format("{}/slurm-{}", identity.node, identity.slurm_job);
  } else {
    identity.id = fmt::format("{}/{}", identity.node, kind == Kind::gpu ? gpu_of(series).name() : identity.container);
  }
  if (const std::string cluster = series.label("cluster"); !cluster.empty()) identity.id.insert(0, cluster + "/");
  identity.group = group_of(identity, {});
  if (const std::string image = series.label("image"); kind == Kind::host && !image.empty())
    identity.program = Digest().add(identity.name_space).add("/").add(identity.container).add(image).text();
  return identity;
}

std::string key_of(const TimeSeries& series, Kind kind) {
  return owner_of(series, kind).id + (kind == Kind::gpu ? "/" + gpu_of(series).name() : "");
}

std::string launch_id_of(const TimeSeries& series) { return first_label(series, {"id", "name"}); }

bool is_size(Bytes size) { return size >= Bytes() && size < largest_size; }

/// Several series may describe the same memory: from a container's earlier runs, or from two scrapers.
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
  // cAdvisor says 0 for no limit. Some charts drop that metric, so the limit that the pod declares is used too.
  const std::string declared = selector("kube_pod_container_resource_limits", R"(resource="memory")", matchers);
  const std::string query = fmt::format("({}) > 0 or on (cluster, namespace, pod, container) {}",
                                        of_containers("container_spec_memory_limit_bytes", matchers), declared);
  for (const TimeSeries& series : client.over(range, query)) {
    join(limits_[key_of(series, Kind::host)], series.points);
    if (const std::string run = launch_id_of(series); !run.empty())
      join(limits_[key_of(series, Kind::host) + "/" + run], series.points);
  }
}

Exported ExportedLimits::read(const TimeSeries& usage, Kind kind, Bytes unit) const {
  Exported exported{.identity = owner_of(usage, kind)};
  if (kind == Kind::gpu) {
    exported.series = {SeriesId::of(gpu_of(usage)),
                       {{"uuid", usage.label("UUID")}, {"model", usage.label("modelName")}}};
  } else {
    exported.launch_id = launch_id_of(usage);
  }
  const auto& table = kind == Kind::gpu ? free_ : limits_;
  const std::string key = key_of(usage, kind);
  // The next run of a container may have another limit, while the series of the previous run still exist.
  auto found = table.find(key + "/" + exported.launch_id);
  if (found == table.end()) found = table.find(key);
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
  for (const TimeSeries& usage : containers) {
    Exported exported = limits.read(usage, Kind::host, Bytes(1));
    if (!exported.identity.container.empty() && exported.identity.container != "POD")
      all.push_back(std::move(exported));
  }

  const auto gpus = client.over(range, selector(gpu_usage_metric, "", matchers));
  if (!gpus.empty()) limits.fetch_for_gpus(client, range, matchers);
  for (const TimeSeries& usage : gpus) all.push_back(limits.read(usage, Kind::gpu, 1_MiB));
  return all;
}

}  // namespace oomcast::cluster
