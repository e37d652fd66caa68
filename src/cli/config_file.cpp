#include "cli/config_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/action.hpp"
#include "cli/config_channels.hpp"
#include "cli/config_fleet.hpp"
#include "cli/config_value.hpp"
#include "cli/values.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace oomcast::cli {
namespace {

using monitor::Settings;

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

}  // namespace oomcast::cli
