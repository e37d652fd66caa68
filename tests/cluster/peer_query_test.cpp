#include "cluster/peers/peer_query.hpp"

#include "support/printers.hpp"

namespace oomcast::cluster {
namespace {

/// Everything that is sent to the server for a job of this age.
std::string asked_after(Seconds age) {
  std::string asked;
  const auto answer = [&](const http::ClientRequest& post, const http::Cancel& /*cancel*/) {
    asked += post.body;
    return http::ClientResponse{200, R"({"status":"success","data":{"resultType":"vector","result":[]}})"};
  };
  query_peers(prometheus::Client({}, answer, {}), {.groups = {"g"}, .earliest_start = Moment(1h)}, Watcher::agent,
              Moment(1h + age));
  return asked;
}

TEST(PeerQueries, AboutAnEarlierRunLookNoFurtherBackThanThisOnesStart) {
  EXPECT_THAT(asked_after(2.25s), ::testing::HasSubstr("%5B2250ms%5D"));
  EXPECT_THAT(asked_after(0s), ::testing::HasSubstr("%5B1ms%5D"));
}

/// A server that knows of one leak in the program `p`, and a query with a period of 10 s.
struct PeerQueryTest : testing::Test {
  long status = 200;
  int requests = 0;
  PeerQuery query{{},
                  [this](const http::ClientRequest&, const http::Cancel&) {
                    ++requests;
                    return http::ClientResponse{status, R"({"status":"success","data":{"result":[
                        {"metric":{"job_id":"other","kind":"host","program":"p"},"value":[1,"100"]}]}})"};
                  },
                  Watcher::agent,
                  10s};

  /// Returns in how many jobs the leak was known before this call, and waits for any query that it starts.
  int ask_at(std::chrono::seconds time, std::set<std::string> programs = {"p"}) {
    const PeerFacts facts = query.ask({.programs = std::move(programs)}, std::chrono::steady_clock::time_point(time));
    while (query.is_querying()) std::this_thread::yield();
    return facts.seen_in({}, {host_memory, {.program = "p"}, BytesPerSecond(100)});
  }
};

TEST_F(PeerQueryTest, AsksOnlyWhileSomethingGrowsOnceInAPeriodAndSoonerForNewQuestions) {
  ask_at(0s, {});
  EXPECT_EQ(requests, 0);
  for (const auto time : {1s, 5s, 10s}) ask_at(time);
  EXPECT_EQ(requests, 1);
  ask_at(11s);
  ask_at(12s, {"q"});
  EXPECT_EQ(requests, 2);
  ask_at(13s, {"q"});
  EXPECT_EQ(requests, 3);
}

TEST_F(PeerQueryTest, KeepsTheLastAnswerWhileTheServerIsDown) {
  EXPECT_EQ(ask_at(0s), 0);
  status = 503;
  for (const auto time : {10s, 20s, 30s}) EXPECT_EQ(ask_at(time), 1);
  EXPECT_EQ(query.failures(), 3U);
  EXPECT_TRUE(query.take_problem());
  EXPECT_FALSE(query.take_problem());
}

}  // namespace
}  // namespace oomcast::cluster
