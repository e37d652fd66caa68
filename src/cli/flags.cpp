#include "cli/flags.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/config/config_file.hpp"
#include "cli/config/values.hpp"
#include "cli/output.hpp"
#include "logs/columns/meaning.hpp"
#include "logs/text_file.hpp"

namespace oomcast::cli {
namespace {

/// oomcast's folder under an XDG base directory. By that standard, a relative path must be ignored.
std::filesystem::path xdg_folder(const char* variable, const char* below_home) {
  if (const auto base = environment_variable(variable); base && base->starts_with('/'))
    return std::filesystem::path(*base) / "oomcast";
  auto home = environment_variable("HOME");
  if (const passwd* user = home ? nullptr : ::getpwuid(::getuid())) home = user->pw_dir;
  return std::filesystem::path(home.value_or("/")) / below_home / "oomcast";
}

run::Settings settings_of(const Arguments& arguments, const ConfigNeeds& needs) {
  const auto path = config_path(arguments);
  run::Settings settings = path ? read_config(*path, needs) : run::Settings();
  settings.home = home_folder();
  settings.project = run::project_of(::getpid());
  settings.fails_on_leak = arguments.has(flag::fail_on_leak);
  return settings;
}

std::optional<char> decimal_mark_named(std::string_view name) {
  if (name == "point" || name == "comma") return name == "point" ? '.' : ',';
  return std::nullopt;
}

std::optional<std::size_t> gpu_count_in(std::string_view text) {
  const auto count = to_number<std::size_t>(text);
  return count >= 1U && count <= logs::most_unlabelled_gpus ? count : std::nullopt;
}

/// The flag's value as `read` parses it, if the flag is given.
auto read_flag(const Arguments& arguments, const Flag& flag, auto read, std::string_view choices) {
  const auto text = arguments.value(flag);
  const auto value = text ? read(*text) : std::nullopt;
  if (text && !value) throw UserError(fmt::format("{}: {} is not known; give {}", flag.name, excerpt(*text), choices));
  return value;
}

void apply_cluster_flags(const Arguments& arguments, cluster::ClusterSettings& settings) {
  if (const auto text = arguments.value(cluster_flag::listen))
    settings.listen = read_address(cluster_flag::listen.name, *text);
  if (const auto text = arguments.value(cluster_flag::prometheus))
    settings.query_url = read_server_url(cluster_flag::prometheus.name, *text);
  if (const auto text = arguments.value(cluster_flag::remote_write))
    settings.write_url = read_server_url(cluster_flag::remote_write.name, *text);
  if (const auto text = arguments.value(cluster_flag::node)) {
    if (trim(*text).empty() || printable(*text) != *text || text->size() > 253)
      throw UserError(fmt::format("--node: {} is not a name; write for example gpu-07", excerpt(*text)));
    settings.node = *text;
  }
}

/// `slack+https://...` names the service, for a URL from which it cannot be guessed.
alerts::Channel channel_at(const std::string& url) {
  const std::size_t plus = url.find('+');
  if (const auto service = plus == std::string::npos ? std::nullopt : from_name<alerts::Service>(url.substr(0, plus)))
    return {.service = *service, .url = url.substr(plus + 1)};
  return {.service = alerts::guess_service(url), .url = url};
}

/// Adds a channel for each of `urls`, or else for each URL in OOMCAST_NOTIFY. A URL that is in the config keeps the
/// config's settings.
void add_notify_urls(std::vector<std::string> urls, run::Settings& settings) {
  const std::string place = urls.empty() ? "OOMCAST_NOTIFY" : "--notify";
  if (const auto listed = urls.empty() ? environment_variable("OOMCAST_NOTIFY") : std::nullopt) {
    for (const std::string_view url : words(*listed)) urls.emplace_back(url);
  }
  const std::string secret(trim(environment_variable("OOMCAST_NOTIFY_SECRET").value_or("")));
  if (!secret.empty() && urls.size() > 1)
    throw UserError("OOMCAST_NOTIFY_SECRET is for one URL; put the others in the config, as [[channel]]");
  for (const std::string& url : urls) {
    alerts::Channel channel = channel_at(url);
    channel.secret = secret;
    channel.language = settings.language;
    complete(channel, secret.empty() ? place : place + " with OOMCAST_NOTIFY_SECRET");
    add_channel(settings.channels, std::move(channel), place);
  }
}

}  // namespace

std::filesystem::path default_config_path() { return xdg_folder("XDG_CONFIG_HOME", ".config") / "config.toml"; }

std::optional<std::filesystem::path> config_path(const Arguments& arguments) {
  if (const auto named = arguments.value(flag::config)) {
    if (named->find("://") == std::string::npos) return *named;
    throw UserError("--config: " + excerpt(*named) + " is not a file; a channel's URL goes after --notify");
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

run::Settings configured_settings(const Arguments& arguments) {
  return settings_of(arguments, {.tokens = arguments.has(cluster_flag::prometheus)});
}

run::Settings viewing_settings(const Arguments& arguments) {
  return settings_of(arguments, {.tokens = !arguments.operands.empty()});
}

run::Settings alerting_settings(const Arguments& arguments) {
  ConfigNeeds needs{.tokens = true, .channels = true};
  if (const auto text = arguments.value(flag::language)) needs.language = read_language(flag::language.name, *text);
  run::Settings settings = settings_of(arguments, needs);
  settings.language = needs.language.value_or(settings.language);
  add_notify_urls(arguments.values(flag::notify), settings);
  return settings;
}

run::Settings live_settings(const Arguments& arguments) {
  run::Settings settings = alerting_settings(arguments);
  settings.signature_files = signature_files();
  settings.is_quiet = arguments.has(flag::quiet);
  if (const auto text = arguments.value(flag::limit)) settings.limit = read_limit(flag::limit.name, *text);
  if (const auto text = arguments.value(flag::interval))
    settings.interval = read_sampling_interval(flag::interval.name, *text);
  if (const auto text = arguments.value(flag::engine)) settings.forecast.engine = read_engine(flag::engine.name, *text);
  if (const auto text = arguments.value(flag::name)) settings.name = read_job_name(flag::name.name, *text);
  if (const auto text = arguments.value(flag::on_critical))
    settings.on_critical = read_action(flag::on_critical.name, *text);
  apply_cluster_flags(arguments, settings.cluster);
  settings.cluster.language = settings.language;
  return settings;
}

Language language_of(const Arguments& arguments) {
  const auto text = arguments.value(flag::language);
  return text ? read_language(flag::language.name, *text) : configured_settings(arguments).language;
}

int verdict_status(const Arguments& arguments, Verdict verdict) {
  if (!arguments.has(flag::fail_on_leak)) return exit_code::done;
  if (verdict == Verdict::unknown)
    remark("the run was too short to judge, so --fail-on-leak cannot tell whether it leaks; run the job for longer");
  return verdict == Verdict::leak ? exit_code::leak : exit_code::done;
}

std::filesystem::path home_folder() {
  const auto named = environment_variable("OOMCAST_HOME");
  return named ? std::filesystem::path(*named) : xdg_folder("XDG_STATE_HOME", ".local/state");
}

logs::LogOptions log_options(const Arguments& arguments) {
  const auto unit_as_written = [](std::string_view name) { return logs::unit_named(name, true); };
  logs::LogOptions options{
      .columns = arguments.value(log_flag::columns).value_or(""),
      .usage = arguments.values(log_flag::usage),
      .time = arguments.value(log_flag::time).value_or(""),
      .unit = read_flag(arguments, log_flag::unit, unit_as_written, "bytes, KiB, MiB, GiB, KB, MB, GB or %"),
      .decimal_mark = read_flag(arguments, log_flag::decimal, decimal_mark_named, "point or comma"),
      .date_order = read_flag(arguments, log_flag::date_order, from_name<DateOrder>, "dmy or mdy"),
      .gpus = read_flag(arguments, log_flag::gpus, gpu_count_in, "a number from 1 to 16")};
  if (const auto text = arguments.value(flag::kind)) options.kind = read_kind(flag::kind.name, *text);
  if (const auto text = arguments.value(log_flag::limit)) options.limit = read_limit(log_flag::limit.name, *text);
  if (const auto text = arguments.value(log_flag::interval))
    options.interval = read_duration(log_flag::interval.name, *text, 1ms, 24h);
  if (const auto text = arguments.value(log_flag::encoding)) {
    logs::require_known_encoding(*text);
    options.encoding = *text;
  }
  return options;
}

}  // namespace oomcast::cli
