#include "cluster/peers/peer_query.hpp"
#include "support/printers.hpp"

namespace oomcast::cluster {
namespace {

/// All that is sent to the server for a job that began so long ago.
std::string asked_after(Seconds age) {
  std::string asked;
  const auto answer = [&](const http::Post& post, const http::Cancel& /*cancel*/) {
    asked += post.body;
    return http::Answer{200, R"({"status":"success","data":{"resultType":"vector","result":[]}})"};
  };
  inquire(prometheus::Client({}, answer, {}), {.groups = {"g"}, .eldest = Moment(1h)}, Watcher::agent,
          Moment(1h + age));
  return asked;
}

TEST(Inquiries, AboutAnEarlierRunLookNoFurtherBackThanThisOnesStart) {
  EXPECT_THAT(asked_after(2.25s), ::testing::HasSubstr("%5B2250ms%5D"));
  EXPECT_THAT(asked_after(0s), ::testing::HasSubstr("%5B1ms%5D"));
}

}  // namespace
}  // namespace oomcast::cluster
