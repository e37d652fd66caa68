// Uses the input as the server's response to every query, and reads the jobs in it.
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "cluster/peers/peer_query.hpp"
#include "cluster/prometheus/exporters.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace oomcast;
  const std::string body(std::bit_cast<const char*>(data), size);
  const prometheus::Client client(
      {}, [&](const http::ClientRequest&, const http::Cancel&) { return http::ClientResponse{200, body}; }, {});
  try {
    for (const cluster::Exported& exported : cluster::fetch_exported(client, {.step = 1s, .count = 1}, "")) {
      for (const Sample& sample : exported.samples) {
        if (sample.used < Bytes() || sample.used >= largest_size || sample.limit.value_or(Bytes()) < Bytes())
          std::abort();
      }
    }
    const auto facts = cluster::query_peers(client, {.programs = {"p"}, .groups = {"g"}, .earliest_start = Moment()},
                                            Watcher::agent, Moment(1h));
    if (facts.seen_in({}, {host_memory, {.program = "p"}, BytesPerSecond(1)}) < 0) std::abort();
    return 0;
  } catch (const prometheus::QueryError&) {
    return 0;
  }
}
