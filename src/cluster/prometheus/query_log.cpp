#include "cluster/prometheus/query_log.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cluster/prometheus/client.hpp"
#include "cluster/prometheus/exporters.hpp"
#include "logs/columns/meaning.hpp"

namespace oomcast::cluster {
namespace {

using prometheus::TimeSeries;

constexpr std::size_t most_queried_series = 256;

struct Measured {
  Kind kind = Kind::host;
  Bytes unit;
};

/// Arithmetic takes a series' name away, and then only the user knows what it is.
Measured measured_by(const TimeSeries& series, const logs::LogOptions& options) {
  const std::string name = series.label("__name__");
  const logs::Meaning meaning = logs::meaning_of(name);
  if (!name.empty() && meaning.role != logs::Role::usage && !options.unit) {
    throw UserError(
        fmt::format("--query: {} is not known as memory usage; if it is, give its unit with --unit", excerpt(name)));
  }
  const auto unit = options.unit ? options.unit : meaning.unit;
  if (!unit) throw UserError("--query: the result does not say its unit; give it, for example --unit bytes");
  const Bytes size = unit->is_percent() ? options.limit.value_or(Bytes()) / 100 : unit->size;
  if (size == Bytes()) throw UserError("--query: the result is in percent; say of what, for example --limit 24GiB");
  const Kind guess = series.label("gpu").empty() ? Kind::host : Kind::gpu;
  return {options.kind.value_or(meaning.kind.value_or(guess)), size};
}

ExportedLimits limits_for(const std::vector<TimeSeries>& all, const prometheus::Client& client,
                          const prometheus::Range& range) {
  std::set<std::string> gpus;
  std::set<std::string> pods;
  for (const TimeSeries& series : all) {
    const std::string name = series.label("__name__");
    if (name == gpu_usage_metric) gpus.insert(series.label("UUID"));
    if (name.starts_with("container_memory_")) pods.insert(series.label("pod"));
  }
  ExportedLimits limits;
  if (!gpus.empty()) limits.fetch_for_gpus(client, range, prometheus::one_of("UUID", gpus));
  if (!pods.empty()) limits.fetch_for_containers(client, range, prometheus::one_of("pod", pods));
  return limits;
}

/// Gives each series of the query a name that it keeps from chunk to chunk.
class SeriesNames {
 public:
  Series of(const TimeSeries& queried, const Exported& exported) {
    const auto [place, is_new] = series_.try_emplace(queried.labels, exported.series);
    if (series_.size() > most_queried_series) {
      throw UserError(fmt::format(
          "--query gives more than {} series; narrow it, or use oomcast agent --from-prometheus", most_queried_series));
    }
    if (!is_new) return place->second;
    Series& series = place->second;
    const JobIdentity& owner = exported.identity;
    std::string qualifier = owner.pod.empty() ? owner.node : owner.pod;
    if (series.id.kind() == Kind::host && !owner.container.empty()) qualifier += "/" + owner.container;
    if (const int count = ++uses_[series.id.name() + qualifier]; count > 1)
      qualifier += fmt::format("{}series {}", qualifier.empty() ? "" : ", ", count);
    series.id.qualifier = qualifier;
    series.labels = queried.labels;
    return series;
  }

 private:
  std::map<Labels, Series> series_;
  std::map<std::string, int> uses_;
};

}  // namespace

void read_query(const prometheus::Client& client, const PastQuery& query, const logs::LogOptions& options,
                const std::function<void(const Reading&)>& take, const std::function<void(double)>& progress) {
  SeriesNames names;
  std::optional<Seconds> origin;
  const auto fetch = [&](const prometheus::Range& range) {
    auto all = client.over(range, query.expression);
    const ExportedLimits limits = options.limit ? ExportedLimits() : limits_for(all, client, range);
    std::ranges::stable_sort(all, {}, [](const TimeSeries& series) { return series.points.front().time; });
    for (const TimeSeries& queried : all) {
      const auto [kind, unit] = measured_by(queried, options);
      const Exported exported = limits.read(queried, kind, unit);
      const Series series = names.of(queried, exported);
      for (Sample sample : exported.samples) {
        sample.time -= origin ? *origin : origin.emplace(sample.time);
        sample.source = Source::log;
        if (options.limit) sample.limit = options.limit;
        take({series, std::move(sample)});
      }
    }
    return all.size();
  };
  try {
    for (prometheus::Chunks chunks(query.from, query.step); chunks.advance(query.until, fetch);)
      progress(std::min(1.0, (chunks.next() - query.from) / (query.until - query.from)));
  } catch (const prometheus::QueryError& error) {
    if (error.reason == prometheus::QueryError::Reason::unavailable) throw;
    throw UserError(fmt::format("--query: Prometheus refused it: {}", error.what()));
  }
  if (!origin) throw UserError("--query gives no samples in that time; try it in Prometheus, or give a longer --since");
}

}  // namespace oomcast::cluster
