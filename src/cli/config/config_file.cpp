#include "cli/config/config_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/config/config_channels.hpp"
#include "cli/config/config_value.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"

namespace oomcast::cli {
namespace {

using run::Settings;

constexpr std::size_t largest_config = 1U << 16U;

using TopKey = Key<Settings>;

constexpr std::array top_keys{
    TopKey{"interval", [](const Value& v, Settings& s) { s.interval = read_sampling_interval(v.place, v.text()); }},
    TopKey{"limit", [](const Value& v, Settings& s) { s.limit = read_limit(v.place, v.text()); }},
    TopKey{"engine", [](const Value& v, Settings& s) { s.forecast.engine = read_engine(v.place, v.text()); }},
    TopKey{"loading_time",
           [](const Value& v, Settings& s) { s.forecast.loading_time = read_duration(v.place, v.text(), 0s, 1h); }},
    TopKey{"on_critical", [](const Value& v, Settings& s) { s.on_critical = read_action(v.place, v.text()); }},
    TopKey{"learning", [](const Value& v, Settings& s) { s.learning = read_learning(v.place, v.text()); }},
    TopKey{"language", [](const Value& v, Settings& s) { s.language = read_language(v.place, v.text()); }},
    TopKey{"channel", [](const Value&, Settings&) {}},  // Read after all the others.
    TopKey{"profiles.enabled", [](const Value& v, Settings& s) { s.use_profiles = v.boolean(); }},
    TopKey{"hook.enabled", [](const Value& v, Settings& s) { s.use_hook = v.boolean(); }},
    TopKey{"probe.enabled", [](const Value& v, Settings& s) { s.use_probe = v.boolean(); }},
    TopKey{"gpu.enabled", [](const Value& v, Settings& s) { s.watch_gpus = v.boolean(); }},
    TopKey{"gpu.interval",
           [](const Value& v, Settings& s) { s.gpu_interval = read_duration(v.place, v.text(), 50ms, 10min); }},
    TopKey{"gpu.timeout",
           [](const Value& v, Settings& s) { s.gpu_timeout = read_duration(v.place, v.text(), 200ms, 10min); }},
    TopKey{"recording.enabled", [](const Value& v, Settings& s) { s.record = v.boolean(); }},
    TopKey{"recording.source", [](const Value& v, Settings& s) { s.keep_source = v.boolean(); }},
};

std::string read_text(const std::filesystem::path& path, const std::string& name) {
  std::string text;
  try {
    text = read_file(path, largest_config);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::file_too_large)
      throw UserError(fmt::format("{} is over 64 KiB, too large for a config; check the path", name));
    throw UserError(fmt::format("cannot read the config {}: {}; check the path", name, error.code().message()));
  }
  if (text.find('\0') != std::string::npos)
    throw UserError(fmt::format("{} is not UTF-8 text; save it as UTF-8", name));
  return text;
}

/// The parser's own words may quote a piece of the line.
bool may_hold_secret(std::string_view text, std::size_t line) {
  for (; line > 1 && text.find('\n') != std::string_view::npos; --line) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  return contains(text, "secret") || contains(text, "url") || contains(text, "token") || contains(text, "://");
}

toml::table parse_toml(const std::string& text, const std::string& file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    if (may_hold_secret(text, line))
      throw UserError(fmt::format("{} line {}: not valid TOML; give each key once, its value in quotes", file, line));
    throw UserError(fmt::format("{} line {}: {}; mend the TOML there (sizes and durations go in quotes)", file, line,
                                printable(error.description())));
  }
}

bool is_section(const std::string& name) {
  return std::ranges::any_of(top_keys, [&](const TopKey& key) { return key.name.starts_with(name + "."); });
}

}  // namespace

Settings read_config(const std::filesystem::path& path, const std::optional<Alerting>& alerting, bool needs_tokens) {
  const std::string file = printable(path.string());
  const toml::table table = parse_toml(read_text(path, file), file);
  Settings settings;
  for (const auto& [key, node] : table) {
    const std::string name(key.str());
    if (node.is_table() && std::ranges::count(fleet_sections, name) > 0) {
      read_fleet_section(name, *node.as_table(), path, alerting || needs_tokens, settings);
    } else if (const auto* section = is_section(name) ? node.as_table() : nullptr) {
      for (const auto& [inner, value] : *section)
        apply_key(top_keys, name + "." + std::string(inner.str()), value, file, settings);
    } else {
      apply_key(top_keys, name, node, file, settings);
    }
  }
  if (const toml::node* const channels = table.get("channel"); channels != nullptr && alerting)
    settings.channels = read_channels(*channels, path, alerting->language.value_or(settings.language));
  return settings;
}

namespace {

struct FleetDraft {
  cluster::ClusterSettings* cluster;
  cluster::AgentSettings* agent;
  std::filesystem::path folder;
  bool needs_secrets;
};

void set_token(std::string& token, const Value& value, const std::string& content) {
  value.set_once(token, content);
  if (printable(token) != token) throw value.error("a token is one line of text");
}

Bytes read_disk(const Value& value) {
  return parse_size(value.text()) == Bytes() ? Bytes() : read_limit(value.place, value.text());
}

template <std::string& (*Token)(FleetDraft&)>
struct TokenKeys {
  static void given(const Value& v, FleetDraft& d) { set_token(Token(d), v, v.string()); }
  static void in_variable(const Value& v, FleetDraft& d) {
    if (d.needs_secrets) set_token(Token(d), v, v.from_variable());
  }
  static void in_file(const Value& v, FleetDraft& d) {
    if (d.needs_secrets) set_token(Token(d), v, v.from_file(d.folder));
  }
};

std::string& server_token(FleetDraft& draft) { return draft.cluster->gate.token; }
std::string& prometheus_token(FleetDraft& draft) { return draft.cluster->token; }

using FleetKey = Key<FleetDraft>;

constexpr std::array fleet_keys{
    FleetKey{"agent.listen", [](const Value& v, FleetDraft& d) { d.agent->listen = read_address(v.place, v.text()); }},
    FleetKey{"agent.interval",
             [](const Value& v, FleetDraft& d) { d.agent->interval = read_sampling_interval(v.place, v.text()); }},
    FleetKey{"agent.min_size",
             [](const Value& v, FleetDraft& d) { d.agent->min_size = read_limit(v.place, v.text()); }},
    FleetKey{"agent.limit", [](const Value& v, FleetDraft& d) { d.agent->limit = read_limit(v.place, v.text()); }},
    FleetKey{"agent.max_jobs",
             [](const Value& v, FleetDraft& d) { d.agent->max_jobs = read_count(v.place, v.text(), 1, 1'000'000); }},
    FleetKey{"agent.disk", [](const Value& v, FleetDraft& d) { d.agent->disk = read_disk(v); }},
    FleetKey{"server.hosts", [](const Value& v, FleetDraft& d) { d.cluster->gate.hosts = v.strings(); }},
    FleetKey{"server.token", TokenKeys<server_token>::given},
    FleetKey{"server.token_env", TokenKeys<server_token>::in_variable},
    FleetKey{"server.token_file", TokenKeys<server_token>::in_file},
    FleetKey{"prometheus.url",
             [](const Value& v, FleetDraft& d) { d.cluster->query_url = read_server_url(v.place, v.string()); }},
    FleetKey{"prometheus.remote_write",
             [](const Value& v, FleetDraft& d) { d.cluster->write_url = read_server_url(v.place, v.string()); }},
    FleetKey{"prometheus.token", TokenKeys<prometheus_token>::given},
    FleetKey{"prometheus.token_env", TokenKeys<prometheus_token>::in_variable},
    FleetKey{"prometheus.token_file", TokenKeys<prometheus_token>::in_file},
    FleetKey{"prometheus.ca_file",
             [](const Value& v, FleetDraft& d) { d.cluster->ca_file = v.certificates(d.folder); }},
    FleetKey{"prometheus.push_interval",
             [](const Value& v, FleetDraft& d) {
               d.cluster->push_interval = read_duration(v.place, v.text(), 100ms, 4min);
             }},
};

}  // namespace

void read_fleet_section(const std::string& name, const toml::table& section, const std::filesystem::path& path,
                        bool needs_secrets, run::Settings& settings) {
  FleetDraft draft{&settings.cluster, &settings.agent, path.parent_path(), needs_secrets};
  for (const auto& [key, node] : section)
    apply_key(fleet_keys, name + "." + std::string(key.str()), node, printable(path.string()), draft);
}

}  // namespace oomcast::cli
