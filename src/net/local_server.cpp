#include "net/local_server.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/environment.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace oomcast::net {
namespace {

/// The users that systemd makes for `DynamicUser=yes`, as the agent's unit has it.
constexpr unsigned first_dynamic_user = 61184;
constexpr unsigned last_dynamic_user = 65519;
constexpr std::size_t largest_socket_table = 256U << 20U;

struct ListeningSocket {
  unsigned user = 0;
  std::string inode;
};

/// A home may be shared by many machines.
std::filesystem::path token_path(const std::filesystem::path& home, std::uint16_t port) {
  return home / "servers" / fmt::format("{}-{}", replaced(host_name(), "/", "_"), port);
}

std::string content_or_nothing(const std::filesystem::path& path) {
  return try_read_file(path, largest_socket_table).value_or("");
}

std::vector<ListeningSocket> sockets_on(std::uint16_t port) {
  // The columns and the state, as in proc(5).
  constexpr std::size_t address = 1;
  constexpr std::size_t state = 3;
  constexpr std::size_t user = 7;
  constexpr std::size_t inode = 9;
  constexpr std::string_view listening = "0A";
  const std::string table = content_or_nothing("/proc/net/tcp") + content_or_nothing("/proc/net/tcp6");
  const std::string ending = fmt::format(":{:04X}", port);
  std::vector<ListeningSocket> sockets;
  for (const std::string_view line : words(table, "\n")) {
    const auto cells = words(line);
    if (cells.size() > inode && cells[state] == listening && cells[address].ends_with(ending))
      sockets.push_back({to_number<unsigned>(cells[user]).value_or(-1U), std::string(cells[inode])});
  }
  return sockets;
}

}  // namespace

TokenFile::TokenFile(const std::filesystem::path& home, const Listener& listener, const std::string& token)
    : path_(token_path(home, listener.address.port)) {
  // The socket is named, so that a file which a killed server has left counts for no later one.
  struct stat socket{};
  ::fstat(listener.socket.get(), &socket);
  replace_file(path_, fmt::format("{} {}\n", socket.st_ino, token));
}

TokenFile::~TokenFile() { ::unlink(path_.c_str()); }

bool is_this_machine(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  // curl takes these for the loopback interface without asking.
  if (lowercase(host) == "localhost" || lowercase(host).ends_with(".localhost")) return true;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &list) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, ::freeaddrinfo);
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next) {
    // Only a machine's own addresses can be bound.
    const Descriptor socket(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (socket && ::bind(socket.get(), each->ai_addr, each->ai_addrlen) == 0) return true;
  }
  return false;
}

LocalServer local_server_at(std::uint16_t port, const std::filesystem::path& home) {
  const auto sockets = sockets_on(port);
  // All of them count, since another user may have the same port on another address.
  const bool is_trusted = !sockets.empty() && std::ranges::all_of(sockets, [](const ListeningSocket& socket) {
    return socket.user == 0 || socket.user == ::geteuid() ||
           (socket.user >= first_dynamic_user && socket.user <= last_dynamic_user);
  });
  if (!is_trusted) return {};
  const std::string content = content_or_nothing(token_path(home, port));
  const auto fields = words(content);
  const bool is_current = fields.size() == 2 && std::ranges::count(sockets, fields[0], &ListeningSocket::inode) > 0;
  return {true, is_current ? printable(fields[1]) : ""};
}

}  // namespace oomcast::net
