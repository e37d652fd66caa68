#include <fmt/format.h>
#include <langinfo.h>
#include <unistd.h>

#include <clocale>

#include "base/process.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "cli/top_sources.hpp"
#include "cluster/http/listener.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag once{"--once", "", "Print the list and exit, as in a pipe"};
constexpr Flag ascii{"--ascii", "", "Draw in ASCII, whatever the locale"};
constexpr int once_columns = 120;

std::optional<std::uint16_t> port_if_local(const http::Address& address) {
  return http::is_this_machine(address.host) ? std::optional(address.port) : std::nullopt;
}

top::Server server_at(http::Address address, const run::Settings& settings) {
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return {.url = fmt::format("http://{}/", address.text()),
          .name = address.text(),
          .configured_token = settings.cluster.access.token,
          .is_direct = true,
          .local_port = port_if_local(address),
          .home = settings.home};
}

top::Server server_at(Url url, const run::Settings& settings) {
  top::Server server{.name = url.host, .configured_token = settings.cluster.access.token, .home = settings.home};
  for (const auto& [name, value] : url.parameters()) {
    if (name == "token") server.token = printable(value);
  }
  url.query.clear();
  if (!url.path.ends_with('/')) url.path += '/';
  server.url = url.text();
  server.ca_file = settings.cluster.endpoint(server.url).ca_file;
  auto address = http::Address::parse(url.host + (url.scheme == "https" ? ":443" : ":80"));
  if (!address) address = http::Address::parse(url.host);
  server.local_port = address ? port_if_local(*address) : std::nullopt;
  server.is_direct = server.local_port.has_value();
  return server;
}

top::Server server_named(const std::string& name, const run::Settings& settings) {
  if (contains(name, "://")) return server_at(Url::parse(read_server_url("top", name)).value_or(Url()), settings);
  const auto on_agents_port = http::Address::parse(fmt::format("{}:{}", name, settings.agent.listen.port));
  const bool is_bare_host = on_agents_port && !http::Address::parse(name);
  return server_at(is_bare_host ? *on_agents_port : read_address("top", name), settings);
}

/// Sets the locale, which ncurses uses to write and measure characters.
bool use_unicode(const Style& style) {
  if (!style.has_unicode()) return false;
  // SSH passes on a locale that this machine may not have.
  const auto is_utf8 = [](const char* name) {
    return std::setlocale(LC_CTYPE, name) != nullptr && std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
  };
  return is_utf8("") || is_utf8("C.UTF-8");
}

int show_top(const Arguments& arguments) {
  const run::Settings settings = viewing_settings(arguments);
  const bool is_local = arguments.operands.empty();
  top::Sources sources(
      is_local ? std::optional(settings.home) : std::nullopt,
      is_local ? server_at(settings.agent.listen, settings) : server_named(arguments.operands.front(), settings));
  top::Snapshot first = sources.poll([] { return false; });
  if (!is_local && first.jobs.empty() && !first.problem.empty()) throw std::runtime_error("top: " + first.problem);

  const auto style = Style::of(STDOUT_FILENO);
  const bool has_unicode = use_unicode(style) && !arguments.has(ascii);
  const bool is_terminal = ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 &&
                           environment_variable("TERM").value_or("dumb") != "dumb";
  if (is_terminal && !arguments.has(once)) {
    top::show_live(std::move(sources), std::move(first), style.has_codes(), has_unicode);
    return exit_code::done;
  }
  if (!first.problem.empty()) remark(first.problem);
  top::Screen screen;
  screen.show(std::move(first));
  for (const top::Line& line : screen.list({.width = once_columns, .has_unicode = has_unicode}))
    print(style.paint(line.tone, line.text.substr(0, line.text.find_last_not_of(' ') + 1)) + "\n");
  return exit_code::done;
}

}  // namespace

Command top_command() {
  return {.name = "top",
          .summary = "See the jobs that are being watched, live",
          .operands = Operands::optional,
          .operand_usage = "[HOST:PORT]",
          .flags = {once, ascii, flag::config},
          .examples =
              "  oomcast top                     # your own runs, and this machine's agent\n"
              "  oomcast top gpu-07              # another machine's agent\n"
              "  oomcast top 8080                # what `oomcast run --listen 8080` serves\n",
          .run = show_top};
}

}  // namespace oomcast::cli
