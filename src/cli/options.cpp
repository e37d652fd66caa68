#include "cli/options.hpp"

#include <pwd.h>
#include <unistd.h>

#include "cli/action.hpp"
#include "cli/config_file.hpp"
#include "cli/fleet_flags.hpp"
#include "cli/notify_flag.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace oomcast::cli {
namespace {

/// oomcast's folder under an XDG base directory. By that standard, a relative setting is to be ignored.
std::filesystem::path xdg_folder(const char* variable, const char* below_home) {
  if (const auto base = environment_variable(variable); base && base->starts_with('/'))
    return std::filesystem::path(*base) / "oomcast";
  auto home = environment_variable("HOME");
  if (const passwd* user = home ? nullptr : ::getpwuid(::getuid())) home = user->pw_dir;
  return std::filesystem::path(home.value_or("/")) / below_home / "oomcast";
}

monitor::Settings settings_of(const Arguments& arguments, const std::optional<Alerting>& alerting,
                              bool needs_tokens = false) {
  const auto path = config_path(arguments);
  monitor::Settings settings = path ? read_config(*path, alerting, needs_tokens) : monitor::Settings();
  settings.home = home_folder();
  return settings;
}

}  // namespace

std::filesystem::path default_config_path() { return xdg_folder("XDG_CONFIG_HOME", ".config") / "config.toml"; }

std::optional<std::filesystem::path> config_path(const Arguments& arguments) {
  if (const auto named = arguments.value(flag::config)) {
    if (named->find("://") == std::string::npos) return *named;
    throw UserError("--config: " + excerpt(*named) + " is no file; a channel's URL goes after --notify");
  }
  std::error_code ignored;
  auto path = default_config_path();
  return std::filesystem::exists(path, ignored) ? std::optional(std::move(path)) : std::nullopt;
}

std::vector<std::filesystem::path> signature_files() {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(default_config_path().replace_filename("signatures"), error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".toml") files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

monitor::Settings configured_settings(const Arguments& arguments) {
  return settings_of(arguments, std::nullopt, arguments.has(fleet_flag::prometheus));
}

monitor::Settings viewing_settings(const Arguments& arguments) {
  return settings_of(arguments, std::nullopt, !arguments.operands.empty());
}

monitor::Settings alerting_settings(const Arguments& arguments) {
  Alerting alerting;
  if (const auto text = arguments.value(flag::language)) alerting.language = read_language(flag::language.name, *text);
  monitor::Settings settings = settings_of(arguments, alerting);
  settings.language = alerting.language.value_or(settings.language);
  add_notify_urls(arguments.values(flag::notify), settings);
  return settings;
}

monitor::Settings live_settings(const Arguments& arguments) {
  monitor::Settings settings = alerting_settings(arguments);
  settings.signature_files = signature_files();
  if (const auto text = arguments.value(flag::limit)) settings.limit = read_limit(flag::limit.name, *text);
  if (const auto text = arguments.value(flag::interval))
    settings.interval = read_sampling_interval(flag::interval.name, *text);
  if (const auto text = arguments.value(flag::engine)) settings.forecast.engine = read_engine(flag::engine.name, *text);
  if (const auto text = arguments.value(flag::name)) settings.name = read_job_name(flag::name.name, *text);
  if (const auto text = arguments.value(flag::on_critical))
    settings.on_critical = read_action(flag::on_critical.name, *text);
  apply_fleet_flags(arguments, settings.fleet);
  settings.fleet.language = settings.language;
  return settings;
}

Language language_of(const Arguments& arguments) {
  const auto text = arguments.value(flag::language);
  return text ? read_language(flag::language.name, *text) : configured_settings(arguments).language;
}

int verdict_status(const Arguments& arguments, Verdict verdict) {
  if (!arguments.has(flag::fail_on_leak)) return exit_code::done;
  if (verdict == Verdict::unknown)
    remark("--fail-on-leak had too few samples to judge by; run for longer, or with --interval 100ms");
  return verdict == Verdict::leak ? exit_code::leak : exit_code::done;
}

std::filesystem::path home_folder() {
  const auto named = environment_variable("OOMCAST_HOME");
  return named ? std::filesystem::path(*named) : xdg_folder("XDG_STATE_HOME", ".local/state");
}

}  // namespace oomcast::cli
