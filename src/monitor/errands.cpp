#include "monitor/errands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collect/certificates.hpp"
#include "core/environment.hpp"
#include "notify/courier_link.hpp"
#include "present/bulletin_text.hpp"
#include "store/catalog.hpp"

namespace oomcast::monitor {
namespace {

/// Beyond the longest timeout: for the courier to start, and for a minute's rate limit to pass.
constexpr Seconds test_slack = 5s;
constexpr Seconds flush_slack = 70s;

Round run_errand(notify::Errand errand, Seconds slack) {
  Seconds patience = slack;
  for (const notify::Channel& channel : errand.channels) patience = std::max(patience, channel.timeout + slack);
  notify::CourierLink link(std::move(errand));
  link.wind_up(patience);
  return {link.finish(), link.look_after()};
}

}  // namespace

notify::Errand errand_for(const Settings& settings, const std::string& run) {
  notify::Errand errand{settings.channels, settings.home.string(), host_name(), run};
  const collect::SystemFiles files;
  const auto certificates = collect::find_certificates(files, collect::read_environment(files, ::getpid()));
  for (notify::Channel& channel : errand.channels) {
    if (channel.ca_file.empty()) channel.ca_file = certificates.value_or("");
  }
  return errand;
}

Round test_channels(const Settings& settings) {
  notify::Errand errand = errand_for(settings, store::Catalog::new_id());
  Bulletin& bulletin = errand.test.emplace(present::test_bulletin(errand.host, std::chrono::system_clock::now()));
  bulletin.id = bulletin.incident = errand.run + "-test";
  return run_errand(std::move(errand), test_slack);
}

Round flush_outboxes(const Settings& settings) {
  return run_errand(errand_for(settings, store::Catalog::new_id()), flush_slack);
}

std::optional<std::string> undelivered_notice(const Remainder& remainder) {
  if (remainder.is_clear()) return std::nullopt;
  const std::size_t count = remainder.undelivered;
  if (count == 0) return fmt::format("alerts to {} may be undelivered: {}", remainder.channel, remainder.problem);
  return fmt::format("{} alert{} to {} undelivered ({}); {}", count, count == 1 ? "" : "s", remainder.channel,
                     remainder.problem,
                     remainder.is_kept ? "kept for the next run or `oomcast alert flush`" : "not kept");
}

}  // namespace oomcast::monitor
