#include "cluster/http/gate.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "cluster/http/listener.hpp"

namespace oomcast::http {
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
