#include "cluster/peers/peer_query.hpp"

#include <fmt/format.h>

#include "base/worker.hpp"
#include "cluster/metrics.hpp"

namespace oomcast::cluster {
namespace {

/// After this long, the code may well have been mended.
constexpr std::string_view signature_life = "7d";
constexpr int most_precedents = 2000;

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
                         prometheus::one_of(label, *values), signature_life);
  }
  return query.empty() ? query : fmt::format("topk({}, {})", most_precedents, query);
}

/// The leaks of earlier jobs with the same names as ours: those of which nothing has been said for `silence`.
/// It is not rounded up, or a job that is started again at once would hear its forerunner's last words.
std::string rerun_query(const PeerQuestions& questions, Seconds silence) {
  return fmt::format("last_over_time({0}{{{1}}}[{2}]) > 0 unless last_over_time({0}{{{1}}}[{3:.0f}ms])",
                     signature_metric.name, prometheus::one_of("group", questions.groups), signature_life,
                     std::max(1.0, std::floor(silence / 1ms)));
}

void add_precedent(const prometheus::TimeSeries& series, std::optional<Moment> ended, PeerFacts& knowledge) {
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
  knowledge.add_leak(publisher_of(series), {resource_of(series), signature, BytesPerSecond(series.points.back().value)},
                     ended);
}

}  // namespace

PeerFacts inquire(const prometheus::Client& client, const PeerQuestions& questions, Watcher watcher, Moment now) {
  PeerFacts knowledge;
  if (const std::string query = signature_query(questions); !query.empty()) {
    for (const auto& series : client.instant(query)) add_precedent(series, std::nullopt, knowledge);
  }
  if (questions.eldest) {
    for (const auto& series : client.instant(rerun_query(questions, now - *questions.eldest)))
      add_precedent(series, questions.eldest, knowledge);
  }
  // One replica has all the parts of a job.
  if (questions.groups.empty() || watcher == Watcher::prometheus) return knowledge;
  for (const auto& series : client.instant(fmt::format("{}{{watcher=\"{}\",{}}}", growth_metric.name, name_of(watcher),
                                                       prometheus::one_of("group", questions.groups)))) {
    knowledge.add_growth(publisher_of(series), {resource_of(series)}, BytesPerSecond(series.points.back().value));
  }
  return knowledge;
}

namespace {

/// New questions are asked at once, but no sooner than this share of the period after the last.
constexpr double least_share_between_queries = 0.2;

}  // namespace

PeerQuery::PeerQuery(prometheus::Endpoint endpoint, Watcher watcher, Seconds period)
    : thread_(thread_without_signals([=, this, endpoint = std::move(endpoint)](const std::stop_token& stop) {
        work(stop, endpoint, watcher, period);
      })) {}

PeerFacts PeerQuery::ask(PeerQuestions questions) {
  const std::scoped_lock lock(mutex_);
  if (questions != questions_) {
    questions_ = std::move(questions);
    changed_.notify_all();
  }
  return knowledge_;
}

std::optional<std::string> PeerQuery::take_problem() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(problem_, std::nullopt);
}

void PeerQuery::work(const std::stop_token& stop, const prometheus::Endpoint& endpoint, Watcher watcher,
                     Seconds period) {
  const prometheus::Client client(endpoint, http::network().post, [&] { return stop.stop_requested(); });
  std::unique_lock lock(mutex_);
  bool is_failing = false;
  while (changed_.wait(lock, stop, [&] { return questions_ != PeerQuestions(); }) && !stop.stop_requested()) {
    const PeerQuestions asked = questions_;
    lock.unlock();
    try {
      PeerFacts answer = inquire(client, asked, watcher, std::chrono::system_clock::now());
      lock.lock();
      knowledge_ = std::move(answer);
      is_failing = false;
    } catch (const std::exception& error) {
      lock.lock();
      ++failures_;
      if (!std::exchange(is_failing, true)) problem_ = error.what();
    }
    const Seconds rest = least_share_between_queries * period;
    changed_.wait_for(lock, stop, rest, [] { return false; });
    changed_.wait_for(lock, stop, period - rest, [&] { return questions_ != asked; });
  }
}

}  // namespace oomcast::cluster
