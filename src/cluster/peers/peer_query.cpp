#include "cluster/peers/peer_query.hpp"

#include <fmt/format.h>

#include "cluster/metrics.hpp"

namespace oomcast::cluster {
namespace {

/// After this long, the code has probably been fixed.
constexpr std::string_view signature_lifetime = "7d";
/// Bounds the response if a whole cluster has the same leak.
constexpr int most_known_leaks = 2000;
/// New questions wait only this share of the period after the last query.
constexpr double least_share_between_queries = 0.2;

SeriesId resource_of(const prometheus::TimeSeries& series) {
  return SeriesId::parse(series.label("resource")).value_or(host_memory);
}

JobIdentity publisher_of(const prometheus::TimeSeries& series) {
  return {.id = series.label("job_id"),
          .node = series.label("node"),
          .name_space = series.label("namespace"),
          .container = series.label("container"),
          .group = series.label("group")};
}

std::string signature_query(const PeerQuestions& questions) {
  std::string query;
  for (const auto& [label, values] :
       {std::pair("program", &questions.programs), {"build_id", &questions.build_ids}, {"stack", &questions.stacks}}) {
    if (values->empty()) continue;
    query += fmt::format("{}last_over_time({}{{{}}}[{}]) > 0", query.empty() ? "" : " or ", signature_metric.name,
                         prometheus::one_of(label, *values), signature_lifetime);
  }
  return query.empty() ? query : fmt::format("topk({}, {})", most_known_leaks, query);
}

/// The leaks of earlier jobs with the same group as ours. They are the series with no sample in the last `silence`.
/// The time is rounded down. Otherwise, for a job that is restarted at once, it would cover the earlier job's last
/// sample.
std::string rerun_query(const PeerQuestions& questions, Seconds silence) {
  return fmt::format("last_over_time({0}{{{1}}}[{2}]) > 0 unless last_over_time({0}{{{1}}}[{3:.0f}ms])",
                     signature_metric.name, prometheus::one_of("group", questions.groups), signature_lifetime,
                     std::max(1.0, std::floor(silence / 1ms)));
}

void add_known_leak(const prometheus::TimeSeries& series, std::optional<Moment> ended, PeerFacts& facts) {
  const auto kind = from_name<Kind>(series.label("kind"));
  if (!kind) return;
  // A later version may have other causes and shapes.
  const LeakSignature signature{.kind = *kind,
                                .cause = from_name<Cause>(series.label("cause")).value_or(Cause::unattributed),
                                .shape = from_name<GrowthShape>(series.label("shape")).value_or(GrowthShape::steady),
                                .program = series.label("program"),
                                .library = series.label("library"),
                                .build_id = series.label("build_id"),
                                .stack = series.label("stack")};
  facts.add_leak(publisher_of(series), {resource_of(series), signature, BytesPerSecond(series.points.back().value)},
                 ended);
}

}  // namespace

PeerFacts query_peers(const prometheus::Client& client, const PeerQuestions& questions, Watcher watcher, Moment now) {
  PeerFacts facts;
  if (const std::string query = signature_query(questions); !query.empty()) {
    for (const auto& series : client.instant(query)) add_known_leak(series, std::nullopt, facts);
  }
  if (questions.earliest_start) {
    for (const auto& series : client.instant(rerun_query(questions, now - *questions.earliest_start)))
      add_known_leak(series, questions.earliest_start, facts);
  }
  // With --from-prometheus, one shard already has all the parts of a job.
  if (questions.groups.empty() || watcher == Watcher::prometheus) return facts;
  for (const auto& series : client.instant(fmt::format("{}{{watcher=\"{}\",{}}}", growth_metric.name, name_of(watcher),
                                                       prometheus::one_of("group", questions.groups)))) {
    facts.add_growth(publisher_of(series), {resource_of(series)}, BytesPerSecond(series.points.back().value));
  }
  return facts;
}

PeerFacts PeerQuery::ask(PeerQuestions questions, std::chrono::steady_clock::time_point now) {
  if (is_querying()) {
    busy_at_ = now;
    return facts_;
  }
  if (answer_) facts_ = std::move(*answer_);
  answer_.reset();
  const Seconds pause = questions == asked_ ? period_ : least_share_between_queries * period_;
  if (questions == PeerQuestions() || (busy_at_ && now - *busy_at_ < pause)) return facts_;
  asked_ = std::move(questions);
  busy_at_ = now;
  worker_.post([this](const std::stop_token& stop) {
    const prometheus::Client client(endpoint_, transport_, [&] { return stop.stop_requested(); });
    answer_ = query_peers(client, asked_, watcher_, std::chrono::system_clock::now());
  });
  return facts_;
}

}  // namespace oomcast::cluster
