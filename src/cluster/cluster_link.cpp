#include "cluster/cluster_link.hpp"

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/worker.hpp"
#include "cluster/metrics.hpp"

namespace oomcast::cluster {
namespace {

/// How long the last push may delay oomcast's exit.
constexpr Seconds last_push_timeout = 2s;
/// Other jobs are asked about again after this many samples, within the bounds below.
constexpr double samples_between_queries = 10;
constexpr Seconds shortest_query_period = 1s;
constexpr Seconds longest_query_period = 1min;

}  // namespace

ClusterLink::ClusterLink(const ClusterSettings& settings, const std::filesystem::path& home,
                         std::optional<http::Listener> listener, Watcher watcher, Seconds interval)
    : watcher_(watcher),
      interval_(interval),
      listener_(std::move(listener)),
      token_(listener_ ? http::new_token() : ""),
      requests_(settings.node_name()) {
  const http::Network& network = http::network();
  configure(settings);
  if (!listener_) return;
  announce(*listener_, home);
  auto [ours, theirs] = message_pair();
  stop_server_ = std::move(ours);
  server_ = thread_without_signals([this, &network, stop = std::move(theirs)] {
    network.serve(listener_->socket.get(), stop.get(), [this](const http::ServerRequest& request) {
      return pages_.page_for(request, HttpPages::Instant::clock::now());
    });
  });
}

// Closing is not enough, since a child that is being started may hold a copy.
ClusterLink::~ClusterLink() { ::shutdown(stop_server_.get(), SHUT_RDWR); }

void ClusterLink::announce(const http::Listener& listener, const std::filesystem::path& home) {
  notices_.push_back(fmt::format("serving http://{0}/metrics, and the dashboard at http://{0}/?token={1}",
                                 listener.address.text(), token_));
  try {
    token_file_.emplace(home, listener, token_);
  } catch (const std::system_error& error) {
    notices_.push_back(fmt::format("`oomcast top` will show commands only if it is given that URL: {}", error.what()));
  }
}

void ClusterLink::configure(const ClusterSettings& settings) {
  http::AccessPolicy policy = settings.access;
  policy.own_token = token_;
  const std::string host = host_name();
  policy.hosts.insert(policy.hosts.end(), {host, host.substr(0, host.find('.')), settings.node_name()});
  if (listener_) policy.hosts.push_back(listener_->address.host);
  pages_.configure(std::move(policy), settings.language);

  if (const auto endpoint = settings.endpoint(settings.query_url); std::exchange(queried_, endpoint) != endpoint) {
    const Seconds period = std::clamp(samples_between_queries * interval_, shortest_query_period, longest_query_period);
    peer_query_.reset();
    if (!endpoint.url.empty()) peer_query_.emplace(endpoint, http::network().post, watcher_, period);
  }
  if (const auto endpoint = settings.endpoint(settings.write_url); std::exchange(written_, endpoint) != endpoint) {
    pusher_.reset();
    if (!endpoint.url.empty()) pusher_.emplace(endpoint, http::network().post);
  }
  push_interval_ = settings.push_interval;
}

void ClusterLink::publish(NodeSnapshot snapshot, bool is_urgent) {
  snapshot.errors[ErrorSource::query] += peer_query_ ? peer_query_->failures() : 0;
  snapshot.errors[ErrorSource::push] += pusher_ ? pusher_->failures() : 0;
  snapshot_ = std::make_shared<NodeSnapshot>(std::move(snapshot));
  const auto now = HttpPages::Instant::clock::now();
  pages_.show(snapshot_, now);
  if (is_urgent || !pushed_at_ || now - *pushed_at_ >= push_interval_) push();
}

void ClusterLink::push() {
  if (!pusher_ || !snapshot_) return;
  pushed_at_ = HttpPages::Instant::clock::now();
  pusher_->push(requests_.next(metrics_of(*snapshot_), std::chrono::system_clock::now()));
}

std::vector<std::string> ClusterLink::take_notices() {
  if (const auto problem = peer_query_ ? peer_query_->take_problem() : std::nullopt)
    notices_.push_back("cannot ask Prometheus about other jobs, and will keep trying: " + *problem);
  if (const auto problem = pusher_ ? pusher_->take_problem() : std::nullopt)
    notices_.push_back("remote write failed: " + *problem);
  return std::exchange(notices_, {});
}

void ClusterLink::finish() {
  if (!pusher_) return;
  prometheus::Pusher& pusher = *pusher_;
  push();
  pusher.push(requests_.next([](const prometheus::MetricSink&) {}, std::chrono::system_clock::now()));
  if (!pusher.flush(last_push_timeout)) notices_.emplace_back("the last metrics were not delivered");
}

}  // namespace oomcast::cluster
