#include "monitor/attribution.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

namespace oomcast::monitor {
namespace {

/// Findings are worked out again when the growth has aged by this share, within the bounds below.
constexpr double review_share = 0.1;
constexpr Seconds shortest_review_period = 500ms;
constexpr Seconds longest_review_period = 10s;

/// How long probes go on sampling small objects after the last request: a few samples of the job, or this.
constexpr Seconds object_lease = 10s;

}  // namespace

Attribution::Attribution(const std::string& probe_socket)
    : collector_(collect::SystemFiles()),
      diagnoser_(collector_.catalog(), [this](std::span<Frame* const> frames) { symbols_.name(frames); }) {
  try {
    if (!probe_socket.empty()) collector_.listen_for_probes(probe_socket);
  } catch (const std::system_error& error) {
    notices_.push_back(std::string(error.what()) + "; findings will name no line or library");
  }
}

int Attribution::descriptor() {
  return collector_.probes() != nullptr ? collector_.probes()->listener().descriptor() : -1;
}

void Attribution::admit_probes() {
  if (auto* const probes = collector_.probes()) probes->listener().admit();
}

std::vector<std::string> Attribution::observe(const collect::HostCollector& host, const std::optional<Growth>& growth) {
  const Seconds now = host.evidence().time;
  const Seconds since_last = now - std::exchange(last_sample_, now);
  if (const auto evidence = collector_.complete(host.evidence(), host.tree().processes()))
    diagnoser_.observe(*evidence);
  if (!growth || now >= next_review_) {
    diagnoser_.review(now, growth);
    refresh(growth);
    if (growth)
      next_review_ = now + std::clamp(review_share * growth->lasted, shortest_review_period, longest_review_period);
  }
  if (auto* const probes = collector_.probes()) {
    if (diagnoser_.wants_objects()) probes->ask_for_objects(std::max(object_lease, 3 * since_last));
    std::ranges::move(probes->take_notices(), std::back_inserter(notices_));
  }
  return std::exchange(notices_, {});
}

void Attribution::refresh(const std::optional<Growth>& growth) {
  findings_ = growth ? diagnoser_.explain(*growth) : std::vector<Finding>();
}

}  // namespace oomcast::monitor
