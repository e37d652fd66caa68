#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <snappy.h>

#include <atomic>

#include "base/text.hpp"
#include "cluster/prometheus/client.hpp"
#include "cluster/prometheus/publish.hpp"
#include "support/damage.hpp"

namespace oomcast::prometheus {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view matrix_response = R"({"status":"success","data":{"resultType":"matrix","result":[
  {"values":[[10,"1"],[20.5,"NaN"],[30,"3e3"],[25,"9"]],"metric":{"pod":"a","exported_pod":"b"}},
  {"metric":{},"values":[[10,"+Inf"]]},{"metric":{"gpu":"0"},"value":[7,"2"]}]}})";

TEST(QueryResult, KeepsTheValidPointsOfRangesAndInstants) {
  const auto series = parse_query_result(matrix_response).value().series;
  ASSERT_EQ(series.size(), 2U);
  EXPECT_EQ(series[0].label("pod"), "b");
  ASSERT_EQ(series[0].points.size(), 2U);
  EXPECT_EQ(series[0].points[1].value, 3000);
  EXPECT_EQ(series[1].points.at(0).time, Moment(7s));
  for (const std::string& wrong :
       {"<html>"s, "{}"s, std::string(999, '['), std::string(matrix_response.substr(0, 150))})
    EXPECT_FALSE(parse_query_result(wrong)) << wrong;
}

RC_GTEST_PROP(QueryResult, DamageGivesNothingOrOrderedPoints, ()) {
  const auto answer = parse_query_result(test::damaged(std::string(matrix_response)));
  for (const TimeSeries& series : answer.value_or(QueryResult()).series)
    RC_ASSERT(!series.points.empty() && std::ranges::is_sorted(series.points, {}, &TimeSeries::Point::time));
}

TEST(Exposition, GroupsFamiliesAndEscapesWhatAJobCanName) {
  EXPECT_EQ(exposition([](const MetricSink& sink) {
              sink({"b_total", "B."}, {{"name", "x\"} 1\n\\\xff"}, {"empty", ""}}, 2);
              sink({"a", "A."}, {}, 0.5);
              sink({"b_total", "B."}, {{"name", "y"}}, 68719476736);
            }),
            "# HELP a A.\n# TYPE a gauge\na 0.5\n# HELP b_total B.\n# TYPE b_total counter\n"
            "b_total{name=\"x\\\"} 1?\\\\?\"} 2\nb_total{name=\"y\"} 68719476736\n");
}

TEST(WriteRequests, SortsLabelsAndEndsWhatHasGoneAtALaterTime) {
  WriteRequests requests("n");
  const auto plain = [&](const MetricSource& metrics) {
    const std::string body = requests.next(metrics, Moment(5ms));
    std::string bytes;
    EXPECT_TRUE(snappy::Uncompress(body.data(), body.size(), &bytes));
    return bytes;
  };
  const std::string series =
      "\n\x43\n\r\n\b__name__\x12\1m\n\6\n\1a\x12\1b\n\r\n\binstance\x12\1n\n\x0e\n\3job\x12\7oomcast\x12\x0b\t";
  EXPECT_EQ(plain([](const MetricSink& sink) { sink({"m"}, {{"z", ""}, {"a", "b"}}, 2); }),
            series + "\0\0\0\0\0\0\0\x40\x10\5"s);
  EXPECT_EQ(plain([](const MetricSink&) {}), series + "\2\0\0\0\0\0\xf0\x7f\x10\6"s);
  EXPECT_EQ(plain([](const MetricSink&) {}), "");
}

TEST(Pusher, RetriesTemporaryFailuresInOrderAndDropsWhatIsRefused) {
  std::vector<std::string> sent;
  std::atomic<std::size_t> count = 0;
  const std::array<long, 4> statuses{503, 204, 400, 204};
  Pusher pusher({}, [&](const http::ClientRequest& post, const http::Cancel&) {
    sent.push_back(post.body);
    return http::ClientResponse{statuses.at(count++), "busy"};
  });
  for (const char* const body : {"a", "b", "c"}) pusher.push(body);
  while (count == 0) std::this_thread::yield();

  EXPECT_TRUE(pusher.flush(1min));
  EXPECT_THAT(sent, ElementsAre("a", "a", "b", "c"));
  EXPECT_EQ(pusher.failures(), 2U);
}

TEST(Pusher, GivesUpAfterOneLastTryAndReportsTheProblemOnce) {
  Pusher pusher({}, [](const http::ClientRequest&, const http::Cancel&) { return http::ClientResponse{503, "busy"}; });
  pusher.push("a");
  EXPECT_FALSE(pusher.flush(1min));
  const std::size_t failures = pusher.failures();
  pusher.push("b");
  EXPECT_FALSE(pusher.flush(1min));
  EXPECT_EQ(pusher.failures(), failures);
  EXPECT_EQ(pusher.take_problem(), "HTTP 503: busy");
  EXPECT_EQ(pusher.take_problem(), std::nullopt);
}

TEST(Client, AddsTheRouteBeforeTheUrlsQueryAndTheToken) {
  http::ClientRequest seen;
  const Client client({"http://h/select?x=1", "t"},
                      [&](const http::ClientRequest& post, const http::Cancel&) {
                        seen = post;
                        return http::ClientResponse{200, std::string(matrix_response)};
                      },
                      {});
  EXPECT_EQ(client.over({Moment(60s), 30s, 3}, "a+b").size(), 2U);
  EXPECT_EQ(seen.url, "http://h/select/api/v1/query_range?x=1");
  EXPECT_THAT(seen.body, HasSubstr("query=a%2Bb&start=60.000&end=120.005&step=30000ms"));
  EXPECT_THAT(seen.headers, ElementsAre("Authorization: Bearer t"));
  EXPECT_EQ(one_of("g", {"a.\"", "b-1"}), R"(g=~"a\\x2e\\x22|b-1")");
}

TEST(Chunks, CoverEachTimeOnceWithinEveryBound) {
  for (const std::size_t series : {0U, 1U, 10'000U}) {
    Chunks chunks(Moment(1s), 10s);
    Moment expected(10s);
    int calls = 0;
    const auto fetch = [&](const Range& range) {
      if (++calls == 3) throw QueryError(QueryError::Reason::unavailable, "down");
      if (series == 1 && range.count > 3000) throw QueryError(QueryError::Reason::too_large, "too many samples");
      EXPECT_EQ(range.first, expected);
      EXPECT_LE(range.count, series > 1 ? 50 : 11'000);
      expected = range.at(range.count);
      return series;
    };
    const auto walk = [&] {
      while (chunks.advance(Moment(100h), fetch)) ASSERT_LT(calls, 1000);
    };
    EXPECT_THROW(walk(), QueryError);
    walk();
    EXPECT_EQ(expected, Moment(100h + 10s));
  }
}

}  // namespace
}  // namespace oomcast::prometheus
