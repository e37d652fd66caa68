#include "net/gate.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "core/text.hpp"
#include "net/listener.hpp"

namespace oomcast::net {
namespace {

std::string header_of(const Request& request, const std::string& name) {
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

/// Takes as long wherever the first difference is.
bool is_same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

}  // namespace

Access Gate::access_for(const Request& request) const {
  const std::string host = host_in(header_of(request, "host"));
  const auto is_it = [&](const std::string& name) { return lowercase(name) == host; };
  if (host.empty() || (host != "localhost" && !is_numeric(host) && std::ranges::none_of(hosts, is_it)))
    return Access::none;

  constexpr std::string_view scheme = "bearer ";
  const std::string credentials = header_of(request, "authorization");
  if (!token.empty() && lowercase(credentials).starts_with(scheme) &&
      is_same_secret(trim(std::string_view(credentials).substr(scheme.size())), token))
    return Access::all;

  // A reverse proxy on this machine connects from the loopback interface, but speaks for someone else.
  const bool is_relayed = request.headers.contains("forwarded") || request.headers.contains("x-forwarded-for") ||
                          request.headers.contains("via");
  const bool names_loopback = host == "localhost" || host == "::1" || (is_numeric(host) && host.starts_with("127."));
  return request.is_from_loopback && names_loopback && !is_relayed ? Access::all : Access::figures;
}

}  // namespace oomcast::net
