#include "cli/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "cli/action.hpp"
#include "cli/spelling.hpp"
#include "cli/values.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace oomcast::cli {
namespace {

using monitor::Settings;

constexpr std::size_t largest_config = 1U << 16U;

/// One key's value, and where it stands.
struct Value {
  const toml::node* node;
  std::string place;

  /// Sizes and durations may be numbers as well as strings.
  [[nodiscard]] std::string text() const {
    if (const auto string = node->value<std::string>()) return *string;
    if (const auto number = node->is_number() ? node->value<double>() : std::nullopt) return fmt::format("{}", *number);
    throw UserError(fmt::format("{}: wrong type of value; write a string in quotes", place));
  }

  [[nodiscard]] bool boolean() const {
    if (const auto truth = node->value_exact<bool>()) return *truth;
    throw UserError(fmt::format("{}: wrong type of value; write true or false, without quotes", place));
  }
};

struct Key {
  std::string_view name;
  void (*apply)(const Value&, Settings&);
};

constexpr std::array keys{
    Key{"interval", [](const Value& v, Settings& s) { s.interval = read_sampling_interval(v.place, v.text()); }},
    Key{"limit", [](const Value& v, Settings& s) { s.limit = read_limit(v.place, v.text()); }},
    Key{"engine", [](const Value& v, Settings& s) { s.forecast.engine = read_engine(v.place, v.text()); }},
    Key{"loading_time",
        [](const Value& v, Settings& s) { s.forecast.loading_time = read_duration(v.place, v.text(), 0s, 1h); }},
    Key{"on_critical", [](const Value& v, Settings& s) { s.on_critical = read_action(v.place, v.text()); }},
    Key{"learning", [](const Value& v, Settings& s) { s.learning = read_learning(v.place, v.text()); }},
    Key{"profiles.enabled", [](const Value& v, Settings& s) { s.use_profiles = v.boolean(); }},
    Key{"hook.enabled", [](const Value& v, Settings& s) { s.use_hook = v.boolean(); }},
    Key{"probe.enabled", [](const Value& v, Settings& s) { s.use_probe = v.boolean(); }},
    Key{"gpu.enabled", [](const Value& v, Settings& s) { s.watch_gpus = v.boolean(); }},
    Key{"gpu.interval",
        [](const Value& v, Settings& s) { s.gpu_interval = read_duration(v.place, v.text(), 50ms, 10min); }},
    Key{"gpu.timeout",
        [](const Value& v, Settings& s) { s.gpu_timeout = read_duration(v.place, v.text(), 200ms, 10min); }},
    Key{"recording.enabled", [](const Value& v, Settings& s) { s.record = v.boolean(); }},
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

void apply_key(const std::string& name, const toml::node& node, const std::string& file, Settings& settings) {
  const std::string line = fmt::format("{} line {}", file, node.source().begin.line);
  const auto* const key = std::ranges::find(keys, name, &Key::name);
  if (key != keys.end()) {
    key->apply({&node, fmt::format("{}, {}", line, name)}, settings);
    return;
  }
  std::array<std::string_view, keys.size()> known;
  std::ranges::transform(keys, known.begin(), &Key::name);
  std::string list;
  for (const std::string_view each : known) list.append(list.empty() ? "" : ", ").append(each);
  throw UserError(
      fmt::format("{}: unknown key {}{}; the keys are {}", line, excerpt(name), suggestion(name, known), list));
}

bool is_section(const std::string& name) {
  return std::ranges::any_of(keys, [&](const Key& key) { return key.name.starts_with(name + "."); });
}

}  // namespace

Settings read_config(const std::filesystem::path& path) {
  const std::string file = printable(path.string());
  toml::table table;
  try {
    table = toml::parse(read_text(path, file));
  } catch (const toml::parse_error& error) {
    throw UserError(fmt::format("{} line {}: {}; mend the TOML there (sizes and durations go in quotes)", file,
                                error.source().begin.line, printable(error.description())));
  }
  Settings settings;
  for (const auto& [key, node] : table) {
    const std::string name(key.str());
    if (const auto* section = is_section(name) ? node.as_table() : nullptr) {
      for (const auto& [inner, value] : *section)
        apply_key(name + "." + std::string(inner.str()), value, file, settings);
    } else {
      apply_key(name, node, file, settings);
    }
  }
  return settings;
}

}  // namespace oomcast::cli
