#include "cli/config_fleet.hpp"

#include "cli/fleet_flags.hpp"
#include "cli/values.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"

namespace oomcast::cli {
namespace {

struct FleetDraft {
  monitor::FleetSettings* fleet;
  monitor::AgentSettings* agent;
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

std::string& server_token(FleetDraft& draft) { return draft.fleet->gate.token; }
std::string& prometheus_token(FleetDraft& draft) { return draft.fleet->token; }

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
    FleetKey{"server.hosts", [](const Value& v, FleetDraft& d) { d.fleet->gate.hosts = v.strings(); }},
    FleetKey{"server.token", TokenKeys<server_token>::given},
    FleetKey{"server.token_env", TokenKeys<server_token>::in_variable},
    FleetKey{"server.token_file", TokenKeys<server_token>::in_file},
    FleetKey{"prometheus.url",
             [](const Value& v, FleetDraft& d) { d.fleet->query_url = read_server_url(v.place, v.string()); }},
    FleetKey{"prometheus.remote_write",
             [](const Value& v, FleetDraft& d) { d.fleet->write_url = read_server_url(v.place, v.string()); }},
    FleetKey{"prometheus.token", TokenKeys<prometheus_token>::given},
    FleetKey{"prometheus.token_env", TokenKeys<prometheus_token>::in_variable},
    FleetKey{"prometheus.token_file", TokenKeys<prometheus_token>::in_file},
    FleetKey{"prometheus.ca_file", [](const Value& v, FleetDraft& d) { d.fleet->ca_file = v.certificates(d.folder); }},
    FleetKey{
        "prometheus.push_interval",
        [](const Value& v, FleetDraft& d) { d.fleet->push_interval = read_duration(v.place, v.text(), 100ms, 4min); }},
};

}  // namespace

void read_fleet_section(const std::string& name, const toml::table& section, const std::filesystem::path& path,
                        bool needs_secrets, monitor::Settings& settings) {
  FleetDraft draft{&settings.fleet, &settings.agent, path.parent_path(), needs_secrets};
  for (const auto& [key, node] : section)
    apply_key(fleet_keys, name + "." + std::string(key.str()), node, printable(path.string()), draft);
}

}  // namespace oomcast::cli
