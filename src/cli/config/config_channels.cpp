#include "cli/config/config_channels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/config/config_value.hpp"
#include "cli/values.hpp"

namespace oomcast::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_label = 60;

struct Draft {
  alerts::Channel channel;
  bool has_type = false;
  fs::path folder;  ///< The config's, which relative paths start from.
};

template <typename Enum>
Enum choice_of(const Value& value, std::size_t first = 0) {
  const auto named = from_name<Enum>(lowercase(value.string()));
  if (named && static_cast<std::size_t>(*named) >= first) return *named;
  throw value.error(fmt::format("use one of {}", fmt::join(std::span(names<Enum>).subspan(first), ", ")));
}

std::string label_of(const Value& value) {
  std::string text = value.string();
  if (text.size() > longest_label || printable(text) != text || text.find("://") != std::string::npos)
    throw value.error(fmt::format("write a word or two, in at most {} bytes", longest_label));
  return text;
}

using ChannelKey = Key<Draft>;

constexpr std::array channel_keys{
    ChannelKey{"type",
               [](const Value& v, Draft& d) {
                 d.channel.service = choice_of<alerts::Service>(v);
                 d.has_type = true;
               }},
    ChannelKey{"url", [](const Value& v, Draft& d) { v.set_once(d.channel.url, v.string()); }},
    ChannelKey{"url_env", [](const Value& v, Draft& d) { v.set_once(d.channel.url, v.from_variable()); }},
    ChannelKey{"url_file", [](const Value& v, Draft& d) { v.set_once(d.channel.url, v.from_file(d.folder)); }},
    ChannelKey{"secret", [](const Value& v, Draft& d) { v.set_once(d.channel.secret, v.string()); }},
    ChannelKey{"secret_env", [](const Value& v, Draft& d) { v.set_once(d.channel.secret, v.from_variable()); }},
    ChannelKey{"secret_file", [](const Value& v, Draft& d) { v.set_once(d.channel.secret, v.from_file(d.folder)); }},
    ChannelKey{"min_level", [](const Value& v, Draft& d) { d.channel.min_level = choice_of<Level>(v, 1); }},
    ChannelKey{"name", [](const Value& v, Draft& d) { d.channel.name = label_of(v); }},
    ChannelKey{"language", [](const Value& v, Draft& d) { d.channel.language = choice_of<Language>(v); }},
    ChannelKey{"keyword", [](const Value& v, Draft& d) { d.channel.keyword = label_of(v); }},
    ChannelKey{"ca_file", [](const Value& v, Draft& d) { d.channel.ca_file = v.certificates(d.folder); }},
    ChannelKey{"timeout",
               [](const Value& v, Draft& d) { d.channel.timeout = read_duration(v.place, v.text(), 100ms, 5min); }},
    ChannelKey{"settle_time",
               [](const Value& v, Draft& d) { d.channel.settle_time = read_duration(v.place, v.text(), 0s, 1h); }},
    ChannelKey{"resend_interval",
               [](const Value& v, Draft& d) { d.channel.resend_interval = read_duration(v.place, v.text(), 1s, 1h); }},
    ChannelKey{"to", [](const Value& v, Draft& d) { d.channel.to = v.strings(); }},
    ChannelKey{"from", [](const Value& v, Draft& d) { d.channel.from = v.string(); }},
    ChannelKey{"username", [](const Value& v, Draft& d) { d.channel.username = v.string(); }},
    ChannelKey{"starttls", [](const Value& v, Draft& d) { d.channel.starttls = v.boolean(); }},
};

}  // namespace

std::vector<alerts::Channel> read_channels(const toml::node& tables, const fs::path& path, Language language) {
  const std::string file = printable(path.string());
  if (!tables.is_array_of_tables())
    throw UserError(fmt::format("{}: begin each channel with [[channel]], in two brackets", line_of(tables, file)));
  std::vector<alerts::Channel> channels;
  for (const toml::node& table : *tables.as_array()) {
    Draft draft{.channel = {.language = language}, .folder = path.parent_path()};
    for (const auto& [key, node] : *table.as_table())
      apply_key(channel_keys, std::string(key.str()), node, file, draft);
    const std::string place = line_of(table, file) + ", channel";
    if (draft.channel.url.empty()) throw UserError(place + ": no url, url_env or url_file");
    if (!draft.has_type) draft.channel.service = alerts::guess_service(draft.channel.url);
    complete(draft.channel, place);
    if (!add_channel(channels, std::move(draft.channel), place))
      throw UserError(place + ": an earlier channel has the same destination; keep one of them");
  }
  return channels;
}

}  // namespace oomcast::cli
