#include "fleet/inquiry.hpp"

#include <fmt/format.h>

#include "fleet/metrics.hpp"

namespace oomcast::fleet {
namespace {

/// After this long, the code may well have been mended.
constexpr std::string_view signature_life = "7d";
constexpr int most_precedents = 2000;

JobIdentity publisher_of(const prometheus::TimeSeries& series) {
  return {.id = series.label("job_id"),
          .node = series.label("node"),
          .name_space = series.label("namespace"),
          .container = series.label("container"),
          .group = series.label("group")};
}

std::string signature_query(const Questions& questions) {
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
std::string rerun_query(const Questions& questions, Seconds silence) {
  return fmt::format("last_over_time({0}{{{1}}}[{2}]) > 0 unless last_over_time({0}{{{1}}}[{3:.0f}ms])",
                     signature_metric.name, prometheus::one_of("group", questions.groups), signature_life,
                     std::max(1.0, std::floor(silence / 1ms)));
}

void add_precedent(const prometheus::TimeSeries& series, std::optional<Moment> ended, Knowledge& knowledge) {
  const auto kind = from_name<Kind>(series.label("kind"));
  if (!kind) return;
  // A later version may have other causes and shapes.
  const Signature signature{.kind = *kind,
                            .cause = from_name<Cause>(series.label("cause")).value_or(Cause::unattributed),
                            .shape = from_name<Shape>(series.label("shape")).value_or(Shape::steady),
                            .program = series.label("program"),
                            .library = series.label("library"),
                            .build_id = series.label("build_id"),
                            .stack = series.label("stack")};
  knowledge.add_leak(publisher_of(series),
                     {series.label("resource"), signature, BytesPerSecond(series.points.back().value)}, ended);
}

}  // namespace

Knowledge inquire(const prometheus::Client& client, const Questions& questions, Watcher watcher, Moment now) {
  Knowledge knowledge;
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
    if (const auto kind = from_name<Kind>(series.label("kind"))) {
      knowledge.add_growth(publisher_of(series), {*kind, series.label("resource")},
                           BytesPerSecond(series.points.back().value));
    }
  }
  return knowledge;
}

}  // namespace oomcast::fleet
