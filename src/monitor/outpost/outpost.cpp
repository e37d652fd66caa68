#include "monitor/outpost/outpost.hpp"

#include <fmt/format.h>

#include "core/environment.hpp"
#include "core/threads.hpp"
#include "fleet/metrics.hpp"

namespace oomcast::monitor {
namespace {

constexpr Seconds last_push_patience = 2s;
/// Other jobs are asked about again after this many samples, within the bounds below.
constexpr double samples_between_queries = 10;
constexpr Seconds shortest_query_period = 1s;
constexpr Seconds longest_query_period = 1min;

}  // namespace

Outpost::Outpost(const FleetSettings& settings, const std::filesystem::path& home,
                 std::optional<net::Listener> listener, Watcher watcher, Seconds interval)
    : watcher_(watcher),
      interval_(interval),
      listener_(std::move(listener)),
      token_(listener_ ? net::new_token() : ""),
      requests_(settings.node_name()) {
  const net::Network& network = net::network();
  configure(settings);
  if (!listener_) return;
  announce(*listener_, home);
  auto [ours, theirs] = message_pair();
  stop_server_ = std::move(ours);
  server_ = deaf_thread([this, &network, stop = std::move(theirs)] {
    network.serve(listener_->socket.get(), stop.get(),
                  [this](const net::Request& request) { return site_.page_for(request, Site::Instant::clock::now()); });
  });
}

// Closing is not enough, since a child that is being started may hold a copy.
Outpost::~Outpost() { ::shutdown(stop_server_.get(), SHUT_RDWR); }

void Outpost::announce(const net::Listener& listener, const std::filesystem::path& home) {
  notices_.push_back(fmt::format("serving http://{0}/metrics, and the dashboard at http://{0}/?token={1}",
                                 listener.address.text(), token_));
  try {
    token_file_.emplace(home, listener, token_);
  } catch (const std::system_error& error) {
    notices_.push_back(fmt::format("`oomcast top` will show commands only if it is given that URL: {}", error.what()));
  }
}

void Outpost::configure(const FleetSettings& settings) {
  net::Gate gate = settings.gate;
  gate.own_token = token_;
  const std::string host = host_name();
  gate.hosts.insert(gate.hosts.end(), {host, host.substr(0, host.find('.')), settings.node_name()});
  if (listener_) gate.hosts.push_back(listener_->address.host);
  site_.configure(std::move(gate), settings.language);

  if (const auto endpoint = settings.endpoint(settings.query_url); std::exchange(queried_, endpoint) != endpoint) {
    const Seconds period = std::clamp(samples_between_queries * interval_, shortest_query_period, longest_query_period);
    lookout_.reset();
    if (!endpoint.url.empty()) lookout_.emplace(endpoint, watcher_, period);
  }
  if (const auto endpoint = settings.endpoint(settings.write_url); std::exchange(written_, endpoint) != endpoint) {
    pusher_.reset();
    if (!endpoint.url.empty()) pusher_.emplace(endpoint, net::network().post);
  }
  push_interval_ = settings.push_interval;
}

void Outpost::publish(Board board, bool is_news) {
  board.errors[Part::query] += lookout_ ? lookout_->failures() : 0;
  board.errors[Part::push] += pusher_ ? pusher_->failures() : 0;
  board_ = std::make_shared<Board>(std::move(board));
  const auto now = Site::Instant::clock::now();
  site_.show(board_, now);
  if (is_news || !pushed_at_ || now - *pushed_at_ >= push_interval_) push();
}

void Outpost::push() {
  if (!pusher_ || !board_) return;
  pushed_at_ = Site::Instant::clock::now();
  pusher_->push(requests_.next(fleet::measures_of(*board_), std::chrono::system_clock::now()));
}

std::vector<std::string> Outpost::take_notices() {
  if (const auto problem = lookout_ ? lookout_->take_problem() : std::nullopt)
    notices_.push_back("cannot ask Prometheus about other jobs, and will keep trying: " + *problem);
  if (const auto problem = pusher_ ? pusher_->take_problem() : std::nullopt)
    notices_.push_back("remote write failed: " + *problem);
  return std::exchange(notices_, {});
}

void Outpost::finish() {
  if (!pusher_) return;
  prometheus::Pusher& pusher = *pusher_;
  push();
  pusher.push(requests_.next([](const prometheus::TakeMeasure&) {}, std::chrono::system_clock::now()));
  if (!pusher.flush(last_push_patience)) notices_.emplace_back("the last metrics were not delivered");
}

}  // namespace oomcast::monitor
