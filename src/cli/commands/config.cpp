#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "collect/proc/machine.hpp"
#include "explain/signatures.hpp"

namespace oomcast::cli {
namespace {

int config(const Arguments& arguments) {
  if (arguments.operands.front() != "check") {
    throw UserError(
        fmt::format("config: unknown action {}; use `oomcast config check`", excerpt(arguments.operands.front())));
  }
  const run::Settings settings = alerting_settings(arguments);
  const auto path = config_path(arguments);
  const auto tables = signature_files();
  if (!tables.empty()) explain::load_signatures(tables);
  print(path ? fmt::format("{} is valid.\n", printable(path->string()))
             : fmt::format("There is no {}, so the defaults apply.\n", printable(default_config_path().string())));
  const auto show = [](std::string_view name, std::string_view value) {
    print(fmt::format("  {:<14}{}\n", name, value));
  };
  show("interval", format_duration(settings.interval));
  show("limit", settings.limit ? format_size(*settings.limit) : "as found");
  show("engine", name_of(settings.forecast.engine));
  show("loading_time", format_duration(settings.forecast.loading_time));
  show("profiles", settings.use_profiles ? "on" : "off");
  show("learning", name_of(settings.learning));
  show("probe", settings.use_probe ? "on" : "off");
  show("Python hook", settings.use_hook ? "on" : "off");
  show("on_critical", settings.on_critical ? printable(settings.on_critical->name) : "nothing");
  if (settings.channels.empty()) show("channels", "none");
  for (const alerts::Channel& channel : settings.channels) {
    show("channel", fmt::format("{}: {}, from {}, in {}", channel.name, name_of(channel.service),
                                name_of(channel.min_level), name_of(channel.language)));
  }
  for (const auto& table : tables) show("signatures", printable(table.string()));
  show("GPUs", settings.watch_gpus ? "every " + format_duration(settings.gpu_period()) : "off");
  show("recording", settings.record ? "in " + printable(settings.home.string()) : "off");
  show("source lines", settings.keep_source ? "on" : "off");
  const cluster::ClusterSettings& cluster = settings.cluster;
  const auto host_of = [](const std::string& url) { return Url::parse(url).value_or(Url{.host = "none"}).host; };
  show("Prometheus", printable(host_of(cluster.query_url)));
  show("remote write", printable(host_of(cluster.write_url)));
  show("agent", fmt::format("on {}, {} a token", settings.agent.listen.text(),
                            cluster.access.token.empty() ? "without" : "with"));
  const collect::SystemFiles files;
  show("certificates",
       printable(
           collect::find_certificates(files, collect::read_environment(files, ::getpid())).value_or("none found")));
  return exit_code::done;
}

}  // namespace

Command config_command() {
  return {.name = "config",
          .summary = "Validate the config file and show the settings in force",
          .operands = Operands::one,
          .operand_usage = "check",
          .flags = {flag::config},
          .examples =
              "  oomcast config check\n"
              "  oomcast config check --config cluster.toml\n",
          .run = config};
}

}  // namespace oomcast::cli
