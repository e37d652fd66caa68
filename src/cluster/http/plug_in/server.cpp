// One thread serves every connection, and waits for none of them.

#include <curl/curl.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "cluster/http/http.hpp"

namespace oomcast::http {
namespace {

using Clock = std::chrono::steady_clock;

/// For the request line and the headers together. No body is ever read.
constexpr std::size_t connection_memory = 16U << 10U;
/// These are total times. libmicrohttpd's own timeout counts only silence, so a slow trickle would never trigger it.
constexpr auto request_timeout = 5s;
constexpr auto response_timeout = 30s;
/// Above this number, the connection nearest to its deadline is closed, so idle connections cannot block a scrape.
constexpr std::size_t most_connections = 64;
constexpr int check_period_ms = 250;
constexpr std::size_t block_size = 64U << 10U;

using Body = std::shared_ptr<const std::string>;

struct Connections {
  const Handler* handler;
  std::map<MHD_Connection*, Clock::time_point> deadlines;

  void disconnect(MHD_Connection* connection) {
    ::shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    deadlines.erase(connection);
  }

  void close_overdue() {
    while (!deadlines.empty()) {
      const auto [connection, deadline] =
          *std::ranges::min_element(deadlines, {}, [](const auto& entry) { return entry.second; });
      if (deadlines.size() <= most_connections && deadline > Clock::now()) return;
      disconnect(connection);
    }
  }
};

void note_connection(void* connections, MHD_Connection* connection, void** /*context*/,
                     MHD_ConnectionNotificationCode change) {
  auto& deadlines = static_cast<Connections*>(connections)->deadlines;
  if (change == MHD_CONNECTION_NOTIFY_STARTED) {
    deadlines[connection] = Clock::now() + request_timeout;
  } else {
    deadlines.erase(connection);
  }
}

MHD_Result add_header(void* request, MHD_ValueKind /*kind*/, const char* name, const char* value) {
  std::string lower = name;
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto [place, is_new] = static_cast<ServerRequest*>(request)->headers.try_emplace(lower);
  place->second.append(is_new ? "" : ", ").append(value != nullptr ? value : "");
  return MHD_YES;
}

Page page_for(const Handler& handler, MHD_Connection* connection, const char* path, std::string_view method) {
  if (method != "GET" && method != "HEAD")
    return {.status = MHD_HTTP_METHOD_NOT_ALLOWED, .body = std::make_shared<std::string>("This server only reads.\n")};
  const char* const token = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");
  ServerRequest request{.path = path, .token = token != nullptr ? token : ""};
  MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, &request);
  return handler(request);
}

ssize_t read_body(void* body, std::uint64_t offset, char* buffer, std::size_t size) {
  return static_cast<ssize_t>((*static_cast<Body*>(body))->copy(buffer, size, offset));
}

MHD_Result send_page(MHD_Connection* connection, const Page& page) {
  auto* const body = new Body(page.body);
  MHD_Response* const response = MHD_create_response_from_callback(page.body->size(), block_size, read_body, body,
                                                                   [](void* done) { delete static_cast<Body*>(done); });
  if (response == nullptr) {
    delete body;
    return MHD_NO;
  }
  for (const auto& [name, value] : {std::pair("Content-Type", page.type.c_str()),
                                    {"Connection", "close"},
                                    {"Allow", "GET, HEAD"},
                                    {"Cache-Control", "no-store"},
                                    {"Content-Security-Policy", "frame-ancestors 'none'"},
                                    {"Referrer-Policy", "no-referrer"},
                                    {"X-Content-Type-Options", "nosniff"}})
    MHD_add_response_header(response, name, value);
  const MHD_Result result = MHD_queue_response(connection, page.status, response);
  MHD_destroy_response(response);
  return result;
}

/// Responds at the first call for a request, which comes before any body is read.
MHD_Result answer_request(void* context, MHD_Connection* connection, const char* path, const char* method,
                          const char* /*version*/, const char* /*body*/, std::size_t* /*size*/, void** /*state*/) {
  Connections& connections = *static_cast<Connections*>(context);
  try {
    const Page page = page_for(*connections.handler, connection, path, method);
    connections.deadlines[connection] = Clock::now() + response_timeout;
    return send_page(connection, page);
  } catch (const std::exception&) {
    return MHD_NO;
  }
}

}  // namespace

bool serve_with_microhttpd(int listener, int stop, const Handler& handler) {
  Connections connections{&handler};
  // The daemon closes the socket that it is given, so it gets a copy.
  const std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon(
      MHD_start_daemon(MHD_USE_EPOLL, 0, nullptr, nullptr, answer_request, &connections,  //
                       MHD_OPTION_LISTEN_SOCKET, ::fcntl(listener, F_DUPFD_CLOEXEC, 0),   //
                       MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_memory,             //
                       MHD_OPTION_CONNECTION_LIMIT, unsigned{2 * most_connections},       //
                       MHD_OPTION_NOTIFY_CONNECTION, note_connection, &connections, MHD_OPTION_END),
      MHD_stop_daemon);
  if (!daemon) return false;
  const int events = MHD_get_daemon_info(daemon.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
  for (std::array<pollfd, 2> wanted{{{.fd = stop, .events = POLLIN}, {.fd = events, .events = POLLIN}}};
       wanted[0].revents == 0;) {
    MHD_run(daemon.get());
    connections.close_overdue();
    MHD_UNSIGNED_LONG_LONG due_ms = 0;
    const bool has_work = MHD_get_timeout(daemon.get(), &due_ms) == MHD_YES && due_ms == 0;
    // The daemon accepts again only in the `MHD_run` after a connection has closed, so this wait always has a timeout.
    ::poll(wanted.data(), wanted.size(), has_work ? 0 : check_period_ms);
  }
  return true;
}

}  // namespace oomcast::http

extern "C" [[gnu::visibility("default")]] const oomcast::http::Network* oomcast_network() {
  static constexpr oomcast::http::Network functions{oomcast::http::post_with_curl,
                                                    oomcast::http::serve_with_microhttpd};
  curl_global_init(CURL_GLOBAL_DEFAULT);
  return &functions;
}
