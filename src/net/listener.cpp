#include "net/listener.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <bit>
#include <memory>

#include "core/error.hpp"
#include "core/text.hpp"

namespace oomcast::net {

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
    return UserError(fmt::format("cannot listen on {}: {}; give another with --listen (port 0 is any that is free)",
                                 address.text(), cause));
  };
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  // `localhost` may come as ::1 first, where most clients try 127.0.0.1.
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

}  // namespace oomcast::net
