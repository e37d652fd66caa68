#include "top/top.hpp"

#include <fmt/format.h>
#include <langinfo.h>
#include <unistd.h>

#include <clocale>

#include "cli/command.hpp"
#include "cli/fleet_flags.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "notify/url.hpp"

namespace oomcast::cli {
namespace {

constexpr Flag once{"--once", "", "Print the list and exit, as in a pipe"};
constexpr Flag ascii{"--ascii", "", "Draw in ASCII, whatever the locale"};
constexpr int once_columns = 120;

top::Server server_at(net::Address address, const monitor::Settings& settings) {
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  // This machine shows all without the token, and whoever holds the port may not be the agent.
  const bool is_here = address.host == "localhost" || address.host == "::1" || address.host.starts_with("127.");
  return {.url = fmt::format("http://{}/", address.text()),
          .name = address.text(),
          .token = is_here ? "" : settings.fleet.gate.token,
          .is_direct = true};
}

top::Server server_named(const std::string& name, const monitor::Settings& settings) {
  if (!contains(name, "://")) {
    const auto on_agents_port = net::Address::parse(fmt::format("{}:{}", name, settings.agent.listen.port));
    const bool is_bare_host = on_agents_port && !net::Address::parse(name);
    return server_at(is_bare_host ? *on_agents_port : read_address("top", name), settings);
  }
  std::string url = read_server_url("top", name);
  if (!url.ends_with('/')) url += '/';
  return {.url = url,
          .name = notify::Url::parse(url).value_or(notify::Url()).host,
          .token = settings.fleet.gate.token,
          .ca_file = settings.fleet.endpoint(url).ca_file};
}

/// Sets the locale, by which ncurses writes and measures characters.
bool use_unicode(const present::Style& style) {
  if (!style.has_unicode()) return false;
  // SSH passes on a locale that this machine may not have.
  const auto is_utf8 = [](const char* name) {
    return std::setlocale(LC_CTYPE, name) != nullptr && std::string_view(::nl_langinfo(CODESET)) == "UTF-8";
  };
  return is_utf8("") || is_utf8("C.UTF-8");
}

int show_top(const Arguments& arguments) {
  const monitor::Settings settings = viewing_settings(arguments);
  const bool is_local = arguments.operands.empty();
  top::Sources sources(
      is_local ? std::optional(settings.home) : std::nullopt,
      is_local ? server_at(settings.agent.listen, settings) : server_named(arguments.operands.front(), settings));
  top::Snapshot first = sources.look([] { return false; });
  if (!is_local && first.jobs.empty() && !first.problem.empty()) throw std::runtime_error("top: " + first.problem);

  const auto style = present::Style::of(STDOUT_FILENO);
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
