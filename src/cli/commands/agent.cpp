#include "agent/agent.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/config/values.hpp"
#include "cli/flags.hpp"
#include "cli/parser.hpp"

namespace oomcast::cli {
namespace {

namespace agent_flag {
constexpr Flag listen{cluster_flag::listen.name, cluster_flag::listen.value,
                      "Serve /metrics and /healthz here (default 127.0.0.1:9763)"};
constexpr Flag interval{flag::interval.name, flag::interval.value,
                        "Time between samples (default 5s; 30s with --from-prometheus)"};
constexpr Flag limit{flag::limit.name, flag::limit.value,
                     "The highest host limit to assume for any job; never enforced"};
constexpr Flag cpu{"--cpu", "NUMBER", "Run on this CPU alone"};
constexpr Flag under{"--under", "PID", "Look only at the descendants of this process"};
constexpr Flag from_prometheus{"--from-prometheus", "URL",
                               "Forecast dcgm-exporter's and cAdvisor's series, not this node"};
constexpr Flag shard{"--shard", "I/N", "With --from-prometheus: take shard I of N, counted from 0"};
constexpr Flag selector{"--selector", "MATCHERS",
                        "With --from-prometheus: only matching series, as in 'cluster=\"a\"'"};
constexpr Flag backfill{"--backfill", "TIME", "With --from-prometheus: history to read first (default 2h)"};
}  // namespace agent_flag

constexpr std::size_t most_shards = 4096;

agent::Shard read_shard(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto index = to_number<std::size_t>(text.substr(0, slash));
  const auto count = to_number<std::size_t>(text.substr(std::min(slash + 1, text.size())));
  if (!index || !count || *index >= *count || *count > most_shards)
    throw UserError(fmt::format("--shard: {} is not a part; the parts of 3 are 0/3, 1/3 and 2/3", excerpt(text)));
  return {*index, *count};
}

std::optional<agent::PrometheusSource::Options> prometheus_options(const Arguments& arguments) {
  const auto url = arguments.value(agent_flag::from_prometheus);
  for (const Flag& each : {agent_flag::shard, agent_flag::selector, agent_flag::backfill}) {
    if (!url && arguments.has(each)) throw UserError(fmt::format("{} needs --from-prometheus URL", each.name));
  }
  if (!url) return std::nullopt;
  if (arguments.has(agent_flag::under)) throw UserError("--under is for this node, and so not for --from-prometheus");
  agent::PrometheusSource::Options options{.url = read_server_url(agent_flag::from_prometheus.name, *url)};
  if (const auto text = arguments.value(agent_flag::shard)) options.shard = read_shard(*text);
  if (const auto text = arguments.value(agent_flag::backfill))
    options.backfill = read_duration(agent_flag::backfill.name, *text, 0s, 30 * 24h);
  options.matchers = trim(arguments.value(agent_flag::selector).value_or(""));
  if (options.matchers.starts_with('{') && options.matchers.ends_with('}'))
    options.matchers = options.matchers.substr(1, options.matchers.size() - 2);
  return options;
}

int run_as_agent(const Arguments& arguments) {
  agent::AgentOptions options{.from_prometheus = prometheus_options(arguments)};
  if (const auto text = arguments.value(agent_flag::cpu))
    options.cpu = read_count(agent_flag::cpu.name, *text, 0, CPU_SETSIZE - 1);
  if (const auto text = arguments.value(agent_flag::under))
    options.under = static_cast<int>(read_count(agent_flag::under.name, *text, 1, 1U << 22U));
  options.read_settings = [&] {
    run::Settings settings = live_settings(arguments);
    cluster::ClusterSettings& cluster = settings.cluster;
    if (arguments.has(agent_flag::interval)) settings.agent.interval = settings.interval;
    if (arguments.has(agent_flag::limit)) settings.agent.limit = settings.limit;
    if (!cluster.listen) cluster.listen = settings.agent.listen;
    if (options.from_prometheus && cluster.query_url.empty()) cluster.query_url = options.from_prometheus->url;
    return settings;
  };
  agent::run_agent(options);
  return exit_code::done;
}

}  // namespace

Command agent_command() {
  return {.name = "agent",
          .summary = "Watch every job on this node, or in a Prometheus, and serve the forecasts as metrics",
          .flags = {agent_flag::listen, agent_flag::interval, agent_flag::limit, agent_flag::cpu, agent_flag::under,
                    cluster_flag::node, cluster_flag::prometheus, cluster_flag::remote_write,
                    agent_flag::from_prometheus, agent_flag::shard, agent_flag::selector, agent_flag::backfill,
                    flag::engine, flag::notify, flag::language, flag::config},
          .examples =
              "  oomcast agent    # and then: curl localhost:9763/metrics\n"
              "  oomcast agent --listen 0.0.0.0:9763 --prometheus http://prometheus:9090 --cpu 0\n"
              "  oomcast agent --from-prometheus http://prometheus:9090 --shard 0/2\n",
          .run = run_as_agent};
}

}  // namespace oomcast::cli
