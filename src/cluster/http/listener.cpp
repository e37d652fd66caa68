#include "cluster/http/listener.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <random>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace oomcast::http {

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

std::string header_of(const ServerRequest& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found != request.headers.end() ? found->second : "";
}

/// Empty if the header is malformed.
std::string host_in(const std::string& header) {
  const bool has_port = contains(header, ":") && !header.ends_with(']');
  const auto address = Address::parse(has_port ? header : header + ":80");
  return address && !header.empty() && !header.starts_with(':') ? lowercase(address->host) : "";
}

bool is_numeric(const std::string& host) {
  in6_addr ignored{};
  return ::inet_pton(AF_INET, host.c_str(), &ignored) == 1 || ::inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

/// Takes the same time wherever the first difference is, so that timing does not reveal the secret.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto port = to_number<std::uint16_t>(text.substr(colon + 1));
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const bool has_brackets = host.size() > 2 && host.front() == '[' && host.back() == ']';
  if (has_brackets) host = host.substr(1, host.size() - 2);
  if (!port || printable(host) != host || host.find_first_of(has_brackets ? "/ []" : "/ []:") != std::string_view::npos)
    return std::nullopt;
  return host.empty() ? Address{.port = *port} : Address{std::string(host), *port};
}

std::string Address::text() const { return fmt::format("{}:{}", contains(host, ":") ? "[" + host + "]" : host, port); }

Listener listen_on(Address address) {
  const auto refusal = [&](std::string_view cause) {
    return UserError(fmt::format("cannot listen on {}: {}; give another with --listen (port 0 picks a free port)",
                                 address.text(), cause));
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  // `localhost` may resolve to ::1 first, while most clients try 127.0.0.1.
  const std::string host = address.host == "localhost" ? Address().host : address.host;
  if (const int code = ::getaddrinfo(host.c_str(), std::to_string(address.port).c_str(), &hints, &list); code != 0)
    throw refusal(::gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(list, ::freeaddrinfo);

  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      ::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), found->ai_addr, &found->ai_addrlen) != 0)
    throw refusal(describe_errno(errno));
  // The port has the same place in the addresses of both families.
  address.port = ntohs(std::bit_cast<sockaddr_in>(*found->ai_addr).sin_port);
  return {std::move(address), std::move(socket)};
}

TokenFile::TokenFile(const std::filesystem::path& home, const Listener& listener, const std::string& token)
    : path_(token_path(home, listener.address.port)) {
  // The file names the socket, so that a file left by a killed server is not used for a later server.
  struct stat socket{};
  ::fstat(listener.socket.get(), &socket);
  replace_file(path_, fmt::format("{} {}\n", socket.st_ino, token));
}

TokenFile::~TokenFile() { ::unlink(path_.c_str()); }

bool is_this_machine(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  // curl treats these names as the loopback interface, without a lookup.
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
  // Every socket must be trusted, since another user may have the same port on another address.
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

Access AccessPolicy::access_for(const ServerRequest& request) const {
  const std::string host = host_in(header_of(request, "host"));
  const auto is_it = [&](const std::string& name) { return lowercase(name) == host; };
  if (host.empty() || (host != "localhost" && !is_numeric(host) && std::ranges::none_of(hosts, is_it)))
    return Access::none;

  constexpr std::string_view scheme = "bearer ";
  const std::string credentials = header_of(request, "authorization");
  const bool has_bearer = lowercase(credentials).starts_with(scheme);
  const std::string_view given = has_bearer ? trim(std::string_view(credentials).substr(scheme.size())) : request.token;
  const auto is_given = [&](const std::string& secret) { return !secret.empty() && is_same_secret(given, secret); };
  return is_given(token) || is_given(own_token) ? Access::all : Access::figures;
}

std::string new_token() {
  std::random_device source("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

}  // namespace oomcast::http
