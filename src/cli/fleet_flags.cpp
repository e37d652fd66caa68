#include "cli/fleet_flags.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "notify/url.hpp"

namespace oomcast::cli {

void apply_fleet_flags(const Arguments& arguments, monitor::FleetSettings& settings) {
  if (const auto text = arguments.value(fleet_flag::listen))
    settings.listen = read_address(fleet_flag::listen.name, *text);
  if (const auto text = arguments.value(fleet_flag::prometheus))
    settings.query_url = read_server_url(fleet_flag::prometheus.name, *text);
  if (const auto text = arguments.value(fleet_flag::remote_write))
    settings.write_url = read_server_url(fleet_flag::remote_write.name, *text);
  if (const auto text = arguments.value(fleet_flag::node)) {
    if (trim(*text).empty() || printable(*text) != *text || text->size() > 253)
      throw UserError(fmt::format("--node: {} is not a name; write for example gpu-07", excerpt(*text)));
    settings.node = *text;
  }
}

net::Address read_address(std::string_view place, std::string_view text) {
  const auto address = net::Address::parse(text);
  if (!address) {
    throw UserError(fmt::format("{}: {} is not an address; write for example 9763, 0.0.0.0:9763 or [::]:9763", place,
                                excerpt(text)));
  }
  return *address;
}

std::string read_server_url(std::string_view place, std::string_view text) {
  const auto url = notify::Url::parse(text);
  if (!url || (url->scheme != "http" && url->scheme != "https")) {
    throw UserError(
        fmt::format("{}: that is not an http or https URL; write for example http://localhost:9090", place));
  }
  return url->text();
}

}  // namespace oomcast::cli
