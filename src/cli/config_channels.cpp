#include "cli/config_channels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/config_value.hpp"
#include "cli/values.hpp"
#include "core/environment.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace oomcast::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_secret = 4096;
constexpr std::size_t longest_label = 60;

struct Draft {
  notify::Channel channel;
  bool has_type = false;
  fs::path folder;  ///< The config's, which relative paths start from.
};

UserError bad_value(const Value& value, std::string_view problem) {
  return UserError(fmt::format("{}: {}", value.place, problem));
}

template <typename Enum>
Enum choice_of(const Value& value, std::size_t first = 0) {
  const auto named = from_name<Enum>(lowercase(value.string()));
  if (named && static_cast<std::size_t>(*named) >= first) return *named;
  throw bad_value(value, fmt::format("use one of {}", fmt::join(std::span(names<Enum>).subspan(first), ", ")));
}

fs::path path_of(const Value& value, const Draft& draft) {
  const std::string text = value.string();
  const auto home = environment_variable("HOME");
  return home && text.starts_with("~/") ? fs::path(*home) / text.substr(2) : draft.folder / text;
}

std::string from_variable(const Value& value) {
  if (const auto content = environment_variable(value.string().c_str())) return *content;
  throw bad_value(value, "that environment variable is empty or not set; export it where oomcast runs");
}

std::string from_file(const Value& value, const Draft& draft) {
  try {
    return replaced(read_file(path_of(value, draft), longest_secret), "\xef\xbb\xbf", "");
  } catch (const std::system_error& error) {
    throw bad_value(value, fmt::format("cannot read that file: {}; check the path", error.code().message()));
  }
}

void set_once(std::string& field, const Value& value, std::string_view content) {
  if (!field.empty()) throw bad_value(value, "give only one of the key itself, its _env and its _file");
  field = trim(content);
  if (field.empty()) throw bad_value(value, "it is empty");
  if (field.size() > longest_secret) throw bad_value(value, "it is over 4 KiB long");
}

std::string label_of(const Value& value) {
  std::string text = value.string();
  if (text.size() > longest_label || printable(text) != text || text.find("://") != std::string::npos)
    throw bad_value(value, fmt::format("write a word or two, in at most {} bytes", longest_label));
  return text;
}

std::string certificates_of(const Value& value, const Draft& draft) {
  std::error_code error;
  const fs::path path = fs::absolute(path_of(value, draft), error);
  if (!fs::is_regular_file(path, error) || ::access(path.c_str(), R_OK) != 0)
    throw bad_value(value, "cannot read that file; name a file of PEM certificates");
  return path;
}

std::vector<std::string> addresses_of(const Value& value) {
  const toml::array* const list = value.node->as_array();
  if (list == nullptr) {
    const std::string text = value.string();
    const auto found = words(text, ", ");
    return {found.begin(), found.end()};
  }
  std::vector<std::string> addresses;
  for (const toml::node& node : *list) addresses.push_back(Value{&node, value.place}.string());
  return addresses;
}

using ChannelKey = Key<Draft>;

constexpr std::array channel_keys{
    ChannelKey{"type",
               [](const Value& v, Draft& d) {
                 d.channel.service = choice_of<notify::Service>(v);
                 d.has_type = true;
               }},
    ChannelKey{"url", [](const Value& v, Draft& d) { set_once(d.channel.url, v, v.string()); }},
    ChannelKey{"url_env", [](const Value& v, Draft& d) { set_once(d.channel.url, v, from_variable(v)); }},
    ChannelKey{"url_file", [](const Value& v, Draft& d) { set_once(d.channel.url, v, from_file(v, d)); }},
    ChannelKey{"secret", [](const Value& v, Draft& d) { set_once(d.channel.secret, v, v.string()); }},
    ChannelKey{"secret_env", [](const Value& v, Draft& d) { set_once(d.channel.secret, v, from_variable(v)); }},
    ChannelKey{"secret_file", [](const Value& v, Draft& d) { set_once(d.channel.secret, v, from_file(v, d)); }},
    ChannelKey{"min_level", [](const Value& v, Draft& d) { d.channel.min_level = choice_of<Level>(v, 1); }},
    ChannelKey{"name", [](const Value& v, Draft& d) { d.channel.name = label_of(v); }},
    ChannelKey{"language", [](const Value& v, Draft& d) { d.channel.language = choice_of<Language>(v); }},
    ChannelKey{"keyword", [](const Value& v, Draft& d) { d.channel.keyword = label_of(v); }},
    ChannelKey{"ca_file", [](const Value& v, Draft& d) { d.channel.ca_file = certificates_of(v, d); }},
    ChannelKey{"timeout",
               [](const Value& v, Draft& d) { d.channel.timeout = read_duration(v.place, v.text(), 100ms, 5min); }},
    ChannelKey{"settle_time",
               [](const Value& v, Draft& d) { d.channel.settle_time = read_duration(v.place, v.text(), 0s, 1h); }},
    ChannelKey{"resend_interval",
               [](const Value& v, Draft& d) { d.channel.resend_interval = read_duration(v.place, v.text(), 1s, 1h); }},
    ChannelKey{"to", [](const Value& v, Draft& d) { d.channel.to = addresses_of(v); }},
    ChannelKey{"from", [](const Value& v, Draft& d) { d.channel.from = v.string(); }},
    ChannelKey{"username", [](const Value& v, Draft& d) { d.channel.username = v.string(); }},
    ChannelKey{"starttls", [](const Value& v, Draft& d) { d.channel.starttls = v.boolean(); }},
};

}  // namespace

std::vector<notify::Channel> read_channels(const toml::node& tables, const fs::path& path, Language language) {
  const std::string file = printable(path.string());
  if (!tables.is_array_of_tables())
    throw UserError(fmt::format("{}: begin each channel with [[channel]], in two brackets", line_of(tables, file)));
  std::vector<notify::Channel> channels;
  for (const toml::node& table : *tables.as_array()) {
    Draft draft{.channel = {.language = language}, .folder = path.parent_path()};
    for (const auto& [key, node] : *table.as_table())
      apply_key(channel_keys, std::string(key.str()), node, file, draft);
    const std::string place = line_of(table, file) + ", channel";
    if (draft.channel.url.empty()) throw UserError(place + ": no url, url_env or url_file");
    if (!draft.has_type) draft.channel.service = notify::guess_service(draft.channel.url);
    complete(draft.channel, place);
    if (!add_channel(channels, std::move(draft.channel), place))
      throw UserError(place + ": an earlier channel has the same destination; keep one of them");
  }
  return channels;
}

}  // namespace oomcast::cli
