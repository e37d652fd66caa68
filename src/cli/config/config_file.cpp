// Every key of the config file is a row in one of the three tables here.

#include "cli/config/config_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/config/values.hpp"
#include "cli/parser.hpp"

namespace oomcast::cli {
namespace {

namespace fs = std::filesystem;
using run::Settings;

constexpr std::size_t largest_config = 1U << 16U;
constexpr std::size_t longest_secret = 4096;
constexpr std::size_t longest_label = 60;

/// The value of one key. Each function throws `UserError` if the value is not what it asks for. These errors never
/// quote the value, since a secret may have been put under the wrong key.
struct ConfigValue {
  const toml::node* node;
  std::string place;
  fs::path folder;  ///< The config's folder, which relative paths start from.

  [[nodiscard]] UserError error(std::string_view problem) const {
    return UserError(fmt::format("{}: {}", place, problem));
  }

  [[nodiscard]] std::string string() const {
    if (const auto content = node->value<std::string>()) return *content;
    throw error("wrong type of value; write a string in quotes");
  }

  /// Sizes and durations may be numbers as well as strings.
  [[nodiscard]] std::string text() const {
    const auto number = node->is_number() ? node->value<double>() : std::nullopt;
    return number ? fmt::format("{}", *number) : string();
  }

  [[nodiscard]] bool boolean() const {
    if (const auto truth = node->value_exact<bool>()) return *truth;
    throw error("wrong type of value; write true or false, without quotes");
  }

  /// An array, or one string with commas.
  [[nodiscard]] std::vector<std::string> strings() const {
    const toml::array* const list = node->as_array();
    if (list == nullptr) {
      const std::string all = string();
      const auto found = words(all, ", ");
      return {found.begin(), found.end()};
    }
    std::vector<std::string> items;
    for (const toml::node& item : *list) items.push_back(ConfigValue{&item, place}.string());
    return items;
  }

  /// One of the enumerators, from the one numbered `first`.
  template <typename Enum>
  [[nodiscard]] Enum choice(std::size_t first = 0) const {
    const auto named = from_name<Enum>(lowercase(string()));
    if (named && static_cast<std::size_t>(*named) >= first) return *named;
    throw error(fmt::format("use one of {}", fmt::join(std::span(names<Enum>).subspan(first), ", ")));
  }

  /// A short text that is safe to show.
  [[nodiscard]] std::string label() const {
    std::string content = string();
    if (content.size() > longest_label || printable(content) != content || contains(content, "://"))
      throw error(fmt::format("write a word or two, in at most {} bytes", longest_label));
    return content;
  }

  [[nodiscard]] fs::path path() const {
    const std::string content = string();
    const auto home = environment_variable("HOME");
    return home && content.starts_with("~/") ? fs::path(*home) / content.substr(2) : folder / content;
  }

  /// The content of the environment variable that the value names.
  [[nodiscard]] std::string from_variable() const {
    if (const auto content = environment_variable(string().c_str())) return *content;
    throw error("that environment variable is empty or not set; export it where oomcast runs");
  }

  /// The content of the file that the value names.
  [[nodiscard]] std::string from_file() const {
    try {
      return replaced(read_file(path(), longest_secret), "\xef\xbb\xbf", "");
    } catch (const std::system_error& failure) {
      throw error(fmt::format("cannot read that file: {}; check the path", failure.code().message()));
    }
  }

  /// The absolute path of the readable file that the value names.
  [[nodiscard]] std::string certificates() const {
    std::error_code ignored;
    const auto file = fs::absolute(path(), ignored);
    if (!fs::is_regular_file(file, ignored) || ::access(file.c_str(), R_OK) != 0)
      throw error("cannot read that file; name a file of PEM certificates");
    return file;
  }

  /// Sets a secret, which three keys can give.
  void set_once(std::string& field, std::string_view content) const {
    if (!field.empty()) throw error("give only one of the key itself, its _env and its _file");
    field = trim(content);
    if (field.empty()) throw error("it is empty");
    if (field.size() > longest_secret) throw error("it is over 4 KiB long");
  }

  void set_token(std::string& token, std::string_view content) const {
    set_once(token, content);
    if (printable(token) != token) throw error("a token is one line of text");
  }
};

template <typename Target>
struct ConfigKey {
  std::string_view name;
  void (*apply)(const ConfigValue&, Target&);
  bool fetches_token = false;  ///< The key is skipped unless the command needs the tokens.
};

constexpr auto general_keys = std::to_array<ConfigKey<Settings>>({
    {"interval", [](const ConfigValue& v, Settings& s) { s.interval = read_sampling_interval(v.place, v.text()); }},
    {"limit", [](const ConfigValue& v, Settings& s) { s.limit = read_limit(v.place, v.text()); }},
    {"engine", [](const ConfigValue& v, Settings& s) { s.forecast.engine = read_engine(v.place, v.text()); }},
    {"loading_time",
     [](const ConfigValue& v, Settings& s) { s.forecast.loading_time = read_duration(v.place, v.text(), 0s, 1h); }},
    {"on_critical", [](const ConfigValue& v, Settings& s) { s.on_critical = read_action(v.place, v.text()); }},
    {"learning", [](const ConfigValue& v, Settings& s) { s.learning = read_learning(v.place, v.text()); }},
    {"language", [](const ConfigValue& v, Settings& s) { s.language = read_language(v.place, v.text()); }},
    {"channel", [](const ConfigValue&, Settings&) {}},  // Read after all the others.
    {"profiles.enabled", [](const ConfigValue& v, Settings& s) { s.use_profiles = v.boolean(); }},
    {"hook.enabled", [](const ConfigValue& v, Settings& s) { s.use_hook = v.boolean(); }},
    {"probe.enabled", [](const ConfigValue& v, Settings& s) { s.use_probe = v.boolean(); }},
    {"gpu.enabled", [](const ConfigValue& v, Settings& s) { s.watch_gpus = v.boolean(); }},
    {"gpu.interval",
     [](const ConfigValue& v, Settings& s) { s.gpu_interval = read_duration(v.place, v.text(), 50ms, 10min); }},
    {"gpu.timeout",
     [](const ConfigValue& v, Settings& s) { s.gpu_timeout = read_duration(v.place, v.text(), 200ms, 10min); }},
    {"recording.enabled", [](const ConfigValue& v, Settings& s) { s.record = v.boolean(); }},
    {"recording.source", [](const ConfigValue& v, Settings& s) { s.keep_source = v.boolean(); }},
});

Bytes read_disk(const ConfigValue& value) {
  return parse_size(value.text()) == Bytes() ? Bytes() : read_limit(value.place, value.text());
}

constexpr auto cluster_sections = name_list("agent", "server", "prometheus");

constexpr auto cluster_keys = std::to_array<ConfigKey<Settings>>({
    {"agent.listen", [](const ConfigValue& v, Settings& s) { s.agent.listen = read_address(v.place, v.text()); }},
    {"agent.interval",
     [](const ConfigValue& v, Settings& s) { s.agent.interval = read_sampling_interval(v.place, v.text()); }},
    {"agent.min_size", [](const ConfigValue& v, Settings& s) { s.agent.min_size = read_limit(v.place, v.text()); }},
    {"agent.limit", [](const ConfigValue& v, Settings& s) { s.agent.limit = read_limit(v.place, v.text()); }},
    {"agent.max_jobs",
     [](const ConfigValue& v, Settings& s) { s.agent.max_jobs = read_count(v.place, v.text(), 1, 1'000'000); }},
    {"agent.disk", [](const ConfigValue& v, Settings& s) { s.agent.disk = read_disk(v); }},
    {"server.hosts", [](const ConfigValue& v, Settings& s) { s.cluster.access.hosts = v.strings(); }},
    {"server.token", [](const ConfigValue& v, Settings& s) { v.set_token(s.cluster.access.token, v.string()); }},
    {"server.token_env",
     [](const ConfigValue& v, Settings& s) { v.set_token(s.cluster.access.token, v.from_variable()); }, true},
    {"server.token_file", [](const ConfigValue& v, Settings& s) { v.set_token(s.cluster.access.token, v.from_file()); },
     true},
    {"prometheus.url",
     [](const ConfigValue& v, Settings& s) { s.cluster.query_url = read_server_url(v.place, v.string()); }},
    {"prometheus.remote_write",
     [](const ConfigValue& v, Settings& s) { s.cluster.write_url = read_server_url(v.place, v.string()); }},
    {"prometheus.token", [](const ConfigValue& v, Settings& s) { v.set_token(s.cluster.token, v.string()); }},
    {"prometheus.token_env", [](const ConfigValue& v, Settings& s) { v.set_token(s.cluster.token, v.from_variable()); },
     true},
    {"prometheus.token_file", [](const ConfigValue& v, Settings& s) { v.set_token(s.cluster.token, v.from_file()); },
     true},
    {"prometheus.ca_file", [](const ConfigValue& v, Settings& s) { s.cluster.ca_file = v.certificates(); }},
    {"prometheus.push_interval",
     [](const ConfigValue& v,
        Settings& s) { s.cluster.push_interval = read_duration(v.place, v.text(), 100ms, 4min); }},
});

constexpr auto channel_keys = std::to_array<ConfigKey<alerts::Channel>>({
    {"type", [](const ConfigValue& v, alerts::Channel& c) { c.service = v.choice<alerts::Service>(); }},
    {"url", [](const ConfigValue& v, alerts::Channel& c) { v.set_once(c.url, v.string()); }},
    {"url_env", [](const ConfigValue& v, alerts::Channel& c) { v.set_once(c.url, v.from_variable()); }},
    {"url_file", [](const ConfigValue& v, alerts::Channel& c) { v.set_once(c.url, v.from_file()); }},
    {"secret", [](const ConfigValue& v, alerts::Channel& c) { v.set_once(c.secret, v.string()); }},
    {"secret_env", [](const ConfigValue& v, alerts::Channel& c) { v.set_once(c.secret, v.from_variable()); }},
    {"secret_file", [](const ConfigValue& v, alerts::Channel& c) { v.set_once(c.secret, v.from_file()); }},
    {"min_level", [](const ConfigValue& v, alerts::Channel& c) { c.min_level = v.choice<Level>(1); }},
    {"name", [](const ConfigValue& v, alerts::Channel& c) { c.name = v.label(); }},
    {"language", [](const ConfigValue& v, alerts::Channel& c) { c.language = v.choice<Language>(); }},
    {"keyword", [](const ConfigValue& v, alerts::Channel& c) { c.keyword = v.label(); }},
    {"ca_file", [](const ConfigValue& v, alerts::Channel& c) { c.ca_file = v.certificates(); }},
    {"timeout",
     [](const ConfigValue& v, alerts::Channel& c) { c.timeout = read_duration(v.place, v.text(), 100ms, 5min); }},
    {"settle_time",
     [](const ConfigValue& v, alerts::Channel& c) { c.settle_time = read_duration(v.place, v.text(), 0s, 1h); }},
    {"resend_interval",
     [](const ConfigValue& v, alerts::Channel& c) { c.resend_interval = read_duration(v.place, v.text(), 1s, 1h); }},
    {"to", [](const ConfigValue& v, alerts::Channel& c) { c.to = v.strings(); }},
    {"from", [](const ConfigValue& v, alerts::Channel& c) { c.from = v.string(); }},
    {"username", [](const ConfigValue& v, alerts::Channel& c) { c.username = v.string(); }},
    {"starttls", [](const ConfigValue& v, alerts::Channel& c) { c.starttls = v.boolean(); }},
});

std::string read_text(const fs::path& path, const std::string& name) {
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

/// The parser's own message may quote a piece of the line.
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
    throw UserError(fmt::format("{} line {}: {}; fix the TOML there (sizes and durations go in quotes)", file, line,
                                printable(error.description())));
  }
}

bool is_section(const std::string& name) {
  return std::ranges::any_of(general_keys, [&](const auto& key) { return key.name.starts_with(name + "."); });
}

class ConfigReader {
 public:
  ConfigReader(const fs::path& path, const ConfigNeeds& needs)
      : path_(path), file_(printable(path.string())), needs_(needs) {}

  [[nodiscard]] Settings read() const {
    const toml::table table = parse_toml(read_text(path_, file_), file_);
    Settings settings;
    for (const auto& [key, node] : table) {
      const std::string name(key.str());
      if (node.is_table() && std::ranges::count(cluster_sections, name) > 0) {
        apply_table(cluster_keys, name + ".", node, settings);
      } else if (node.is_table() && is_section(name)) {
        apply_table(general_keys, name + ".", node, settings);
      } else {
        apply(general_keys, name, node, settings);
      }
    }
    if (const toml::node* const channels = table.get("channel"); channels != nullptr && needs_.channels)
      settings.channels = read_channels(*channels, needs_.language.value_or(settings.language));
    return settings;
  }

 private:
  /// `config.toml line 7`
  [[nodiscard]] std::string line_of(const toml::node& node) const {
    return fmt::format("{} line {}", file_, node.source().begin.line);
  }

  template <typename Target, std::size_t Count>
  void apply(const std::array<ConfigKey<Target>, Count>& keys, const std::string& name, const toml::node& node,
             Target& target) const {
    const auto* const key = std::ranges::find(keys, name, &ConfigKey<Target>::name);
    if (key == keys.end()) {
      std::array<std::string_view, Count> known;
      std::ranges::transform(keys, known.begin(), &ConfigKey<Target>::name);
      throw UserError(fmt::format("{}: unknown key {}{}; the keys are {}", line_of(node), excerpt(name),
                                  suggestion(name, known), fmt::join(known, ", ")));
    }
    if (!key->fetches_token || needs_.tokens)
      key->apply({&node, line_of(node) + ", " + name, path_.parent_path()}, target);
  }

  void apply_table(const auto& keys, const std::string& prefix, const toml::node& table, auto& target) const {
    for (const auto& [key, node] : *table.as_table()) apply(keys, prefix + std::string(key.str()), node, target);
  }

  [[nodiscard]] std::vector<alerts::Channel> read_channels(const toml::node& tables, Language language) const {
    if (!tables.is_array_of_tables())
      throw UserError(fmt::format("{}: begin each channel with [[channel]], in two brackets", line_of(tables)));
    std::vector<alerts::Channel> channels;
    for (const toml::node& table : *tables.as_array()) {
      alerts::Channel channel{.language = language};
      apply_table(channel_keys, "", table, channel);
      const std::string place = line_of(table) + ", channel";
      if (channel.url.empty()) throw UserError(place + ": no url, url_env or url_file");
      if (!table.as_table()->contains("type")) channel.service = alerts::guess_service(channel.url);
      complete(channel, place);
      if (!add_channel(channels, std::move(channel), place))
        throw UserError(place + ": an earlier channel has the same destination; keep one of them");
    }
    return channels;
  }

  fs::path path_;
  std::string file_;  ///< The path as messages show it.
  ConfigNeeds needs_;
};

}  // namespace

Settings read_config(const fs::path& path, const ConfigNeeds& needs) { return ConfigReader(path, needs).read(); }

}  // namespace oomcast::cli
