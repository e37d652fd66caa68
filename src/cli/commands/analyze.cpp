#include "base/text.hpp"
#include "cli/config/values.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "report/text/console.hpp"
#include "report/text/report_text.hpp"
#include "run/replay.hpp"
#include "run/settings.hpp"
#include "store/model_store.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag profile_name{flag::name.name, flag::name.value, "Use the profile of the job with this name or command"};
constexpr Flag shadow{"--shadow", "MODEL", "Compare with this model (default: the candidate, if any)"};
constexpr Flag queried{cluster_flag::prometheus.name, cluster_flag::prometheus.value,
                       "Query this Prometheus instead of reading FILE"};
constexpr Flag expression{"--query", "PROMQL", "With --prometheus: the series of memory usage"};
constexpr Flag since{"--since", "TIME",
                     "With --prometheus: how far back to begin (default 6h), in steps of --interval (30s)"};

run::ReplayOptions options_from(const Arguments& arguments) {
  run::Settings settings = configured_settings(arguments);
  forecast::Options& forecast = settings.forecast;
  const auto notices = arguments.operands.empty() ? std::vector<std::string>()
                                                  : run::adopt_recorded_setup(arguments.operands.front(), settings);
  // A run that had no model can still be replayed with one.
  if (arguments.has(flag::model) && !forecast.model) forecast.engine = configured_settings(arguments).forecast.engine;
  const store::ModelStore models(settings.home);
  if (const auto text = arguments.value(flag::engine)) forecast.engine = read_engine(flag::engine.name, *text);
  if (arguments.has(flag::model) && forecast.engine == forecast::EngineChoice::rules)
    throw UserError("--model has no effect while the engine is `rules`; give --engine auto");
  if (const auto text = arguments.value(flag::model)) forecast.model = models.find(*text);
  if (const auto text = arguments.value(shadow)) forecast.candidate = models.find(*text);
  if (const auto text = arguments.value(profile_name)) settings.name = read_job_name(profile_name.name, *text);
  run::ReplayOptions options{.notices = run::load_models_and_profile(settings, std::nullopt)};
  options.notices.insert(options.notices.end(), notices.begin(), notices.end());
  if (!settings.fails_on_leak && !forecast.profile.job.empty() && forecast.profile.runs.empty()) {
    options.notices.push_back("the job " + excerpt(forecast.profile.job) +
                              " has no profile in this folder; see `oomcast model list`");
  }
  options.forecast = forecast;
  options.log = log_options(arguments);
  return options;
}

Report replay_prometheus(const Arguments& arguments, const run::ReplayOptions& options,
                         const std::function<void(double)>& progress) {
  const std::string url = read_server_url(queried.name, arguments.value(queried).value_or(""));
  const Moment now = std::chrono::system_clock::now();
  const cluster::PastQuery query{
      .expression = arguments.value(expression).value_or(""),
      .from = now - read_duration(since.name, arguments.value(since).value_or("6h"), 1s, 366 * 24h),
      .until = now,
      .step = options.log.interval.value_or(30s)};
  const prometheus::Client client(configured_settings(arguments).cluster.endpoint(url), http::network().post,
                                  [] { return false; });
  try {
    return run::replay_query(client, query, options, progress);
  } catch (const prometheus::QueryError& error) {
    throw std::runtime_error(std::string("cannot query Prometheus: ") + error.what());
  }
}

void require_one_input(const Arguments& arguments) {
  if (arguments.has(queried) == !arguments.operands.empty())
    throw UserError("analyze: give a FILE, or else --prometheus URL --query PROMQL; see `oomcast analyze --help`");
  if (arguments.has(queried) && !arguments.has(expression))
    throw UserError("analyze: --prometheus needs --query, for example --query 'DCGM_FI_DEV_FB_USED{gpu=\"0\"}'");
  if (!arguments.has(queried) && (arguments.has(expression) || arguments.has(since)))
    throw UserError("analyze: --query and --since are for --prometheus URL, and not for a file");
}

Report replay_with_progress(const Arguments& arguments, const run::ReplayOptions& options) {
  report::ProgressBar bar(STDERR_FILENO, "analyzing");
  const auto progress = [&](double share) { bar.update(share); };
  if (arguments.has(queried)) return replay_prometheus(arguments, options, progress);
  return run::replay(arguments.operands.front(), options, progress);
}

int analyze(const Arguments& arguments) {
  require_one_input(arguments);
  const auto options = options_from(arguments);
  const ReportFiles files(arguments);
  for (const std::string& file : arguments.operands) files.protect(file);
  const Report report = replay_with_progress(arguments, options);
  files.write(report, printable(arguments.has(queried) ? arguments.value(expression).value_or("")
                                                       : arguments.operands.front()));
  if (!files.take_standard_output()) print(report::report_text(report, Style::of(STDOUT_FILENO)));
  return verdict_status(arguments, report.verdict());
}

}  // namespace

Command analyze_command() {
  return {.name = "analyze",
          .summary = "Replay a memory log or a recording, and show the alerts that it would have raised",
          .operands = Operands::optional,
          .operand_usage = "FILE",
          .flags = {log_flag::limit,
                    flag::kind,
                    log_flag::interval,
                    log_flag::unit,
                    log_flag::usage,
                    log_flag::time,
                    log_flag::columns,
                    log_flag::gpus,
                    log_flag::decimal,
                    log_flag::date_order,
                    log_flag::encoding,
                    queried,
                    expression,
                    since,
                    flag::engine,
                    flag::model,
                    shadow,
                    profile_name,
                    flag::json,
                    flag::html,
                    flag::language,
                    flag::fail_on_leak,
                    flag::config},
          .examples =
              "  nvidia-smi --query-gpu=timestamp,index,memory.used,memory.total --format=csv -l 1 > gpu.csv\n"
              "  oomcast analyze gpu.csv\n"
              "  oomcast analyze series.csv --limit 64GiB --json -    # header: t_s,used_bytes\n"
              "  oomcast analyze wandb/latest-run\n"
              "  oomcast analyze --prometheus http://localhost:9090 --query 'container_memory_rss{pod=\"train-0\"}'\n"
              "  oomcast analyze tensorboard.csv --unit MiB --kind gpu --limit 24GiB\n",
          .run = analyze};
}

}  // namespace oomcast::cli
