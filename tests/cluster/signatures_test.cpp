#include <gmock/gmock.h>

#include "cluster/peers/job_identity.hpp"
#include "cluster/peers/leak_signatures.hpp"
#include "support/series.hpp"
#include "support/trace.hpp"

namespace oomcast::cluster {
namespace {

using test::Trace;

std::string program(const std::vector<std::string>& command, const std::string& user = "ana") {
  return program_of({.user = user}, command);
}

TEST(JobIdentities, ProgramIgnoresPathsAndArgumentsButNotTheScriptOrOwner) {
  const std::string train = program({"python", "train.py"});
  EXPECT_EQ(program({"/opt/env/bin/python3.12", "-u", "-W", "ignore", "/home/x/train.py", "--lr", "1"}), train);
  EXPECT_NE(program({"python", "eval.py"}), train);
  EXPECT_NE(program({"python", "train.py"}, "bo"), train);
  EXPECT_NE(program({"python", "-m", "a.train"}), program({"python", "-m", "b.train"}));
  EXPECT_EQ(program({"python", "-m", "ipykernel_launcher", "-f", "kernel.json"}), "");
  EXPECT_EQ(program({"python"}), "");
}

TEST(JobIdentities, StackIgnoresPathsLinesVersionsAndTheLauncher) {
  const auto stack = [](const std::string& root, const std::string& outer, const char* library, const char* inner) {
    const int line = static_cast<int>(root.size());
    return stack_digest(std::vector<Frame>{{.function = outer, .file = root + outer},
                                           {.function = "fetch", .file = root + "fetch.py", .line = line},
                                           {.function = "__getitem__", .file = root + "data.py", .line = line},
                                           {.function = "read", .file = root + "audio.py"},
                                           {root + library, static_cast<std::uint32_t>(line), inner}});
  };
  const std::string here = stack("/a/", "main.py", "libavutil-5c2a8f1e.so.56", "av_malloc");
  EXPECT_EQ(stack("/home/b/", "spawn.py", "libavutil.so.58", "av_malloc"), here);
  EXPECT_NE(stack("/a/", "main.py", "libavutil.so.58", "av_realloc"), here);
}

TEST(JobIdentities, GroupJoinsTheRanksOfOneOwner) {
  for (const char* const pod : {"bert-worker-12", "bert-master-0", "bert-3", "bert-3-x7k2p"})
    EXPECT_EQ(group_of({.name_space = "ml", .pod = pod}, {}), "ml/bert") << pod;
  for (const char* const pod : {"bert", "7", "web-5d8f7c9b64-x7k2p", "nightly-29012345-x7k2p"})
    EXPECT_EQ(group_of({.name_space = "ml", .pod = pod}, {}), "") << pod;
  const auto of_rank = [](const char* user, const char* node, const char* master) {
    return group_of({.node = node, .user = user}, {{"WORLD_SIZE", "8"}, {"MASTER_ADDR", master}});
  };
  EXPECT_EQ(of_rank("ana", "n1", "n0"), of_rank("ana", "n2", "n0"));
  EXPECT_NE(of_rank("ana", "n1", "n0"), of_rank("bo", "n1", "n0"));
  EXPECT_NE(of_rank("ana", "n1", "localhost"), of_rank("ana", "n2", "localhost"));
}

LeakRecord leak_of(LeakSignature signature, Bytes each_second = 1_MiB) {
  return {host_memory, std::move(signature), each_second / 1s};
}

int seen(const LeakRecord& known, const LeakRecord& candidate) {
  PeerFacts facts;
  facts.add_leak({.id = "other"}, known);
  return facts.seen_in({.id = "ours"}, candidate);
}

TEST(PeerFacts, MatchesByStackByLibraryOrElseByProgramAtALikeRate) {
  const auto known = leak_of({.cause = Cause::native_leak, .program = "p", .build_id = "b", .stack = "s"});
  EXPECT_EQ(seen(known, leak_of({.program = "q", .stack = "s"})), 1);
  EXPECT_EQ(seen(known, leak_of({.cause = Cause::native_leak, .build_id = "b", .stack = "t"})), 1);
  EXPECT_EQ(seen(known, leak_of({.program = "p"}, 2_MiB)), 1);
  EXPECT_EQ(seen(known, leak_of({.program = "p", .stack = "t"})), 0);
  EXPECT_EQ(seen(known, leak_of({.cause = Cause::python_retention, .build_id = "b", .stack = "t"})), 0);
  EXPECT_EQ(seen(known, leak_of({.kind = Kind::gpu, .program = "p"})), 0);
  EXPECT_EQ(seen(known, leak_of({.program = "p"}, 100_MiB)), 0) << "loading";
  EXPECT_EQ(seen(known, leak_of({.program = "p"}, 100_KiB)), 0);
  EXPECT_EQ(seen(leak_of({.shape = GrowthShape::accelerating, .program = "p"}), leak_of({.program = "p"}, 100_KiB)), 1);
  EXPECT_EQ(seen(leak_of({}), leak_of({})), 0);
}

TEST(PeerFacts, CountsADistributedJobOnceAndNotForItself) {
  PeerFacts facts;
  const auto leak = leak_of({.program = "p"});
  for (const char* const node : {"n1", "n2"}) facts.add_leak({.id = "a", .node = node, .group = "g"}, leak);
  EXPECT_EQ(facts.seen_in({.id = "b"}, leak), 1);
  EXPECT_EQ(facts.seen_in({.id = "a", .node = "n3", .group = "g"}, leak), 0);
}

TEST(PeerFacts, CountsAnEarlierRunOfTheSameNameButNotARankThatDiedFirst) {
  PeerFacts facts;
  const auto leak = leak_of({.program = "p"});
  facts.add_leak({.id = "a", .group = "g"}, leak, Moment(2h));
  EXPECT_EQ(facts.seen_in({.id = "a", .group = "g", .started = Moment(3h)}, leak), 1);
  EXPECT_EQ(facts.seen_in({.id = "b", .group = "g", .started = Moment(1h)}, leak), 0);
}

TEST(PeerFacts, SidecarsAreNoPeers) {
  PeerFacts facts;
  const auto part = [](const std::string& pod, const std::string& container) {
    return JobIdentity{.id = pod + container, .name_space = "ml", .container = container, .group = "g"};
  };
  const auto leak = leak_of({});
  facts.add_growth(part("0", "main"), {.id = "job"_id}, leak.rate);
  for (const char* const sidecar : {"proxy", "logs"}) facts.add_growth(part("0", sidecar), {.id = "job"_id}, {});
  EXPECT_EQ(facts.steady_peers(part("0", "main"), leak), 0);
  for (const char* const pod : {"1", "2"}) facts.add_growth(part(pod, "main"), {.id = "job"_id}, {});
  EXPECT_EQ(facts.steady_peers(part("0", "main"), leak), 2);
}

TEST(RankTrends, SinglesOutOneRankButNotAllOrOneOfTwo) {
  const auto singled_out = [](const std::vector<double>& rates) {
    RankTrends trends;
    for (int second = 0; second < 20; ++second) {
      std::map<int, Bytes> sizes;
      for (const double rate : rates) sizes.emplace(sizes.size(), 9_GiB + (rate * second + second % 2) * 1_MiB);
      trends.observe(second * 1s, sizes);
    }
    const auto odd = trends.odd_rank(std::accumulate(rates.begin(), rates.end(), 0.0) * 1_MiB / 1s);
    return odd ? odd->rank : -1;
  };
  EXPECT_EQ(singled_out({0, 0.1, 5, 0}), 2);
  EXPECT_EQ(singled_out({5, 5, 5, 5}), -1);
  EXPECT_EQ(singled_out({0, 5}), -1);
}

TEST(RankTrends, DoesNotTakeALateSpikeForGrowth) {
  RankTrends trends;
  for (int second = 0; second < 200; ++second)
    trends.observe(second * 1s, {{0, second < 195 ? 9_GiB : 20_GiB}, {1, 9_GiB + second * 1_MiB}, {2, 9_GiB}});
  EXPECT_EQ(trends.odd_rank(1_MiB / 1s).value().rank, 1);
}

struct Followed {
  Resource resource;
  std::vector<LeakRecord> confirmed;
};

Followed follow(const Trace& trace, int seen_in) {
  forecast::Tracker tracker({});
  LeakSignatures signatures;
  for (Sample sample : trace.samples()) {
    sample.limit = 16_GiB;
    tracker.observe({.id = "job"_id}, sample);
    signatures.review(sample.time, {.program = "p"}, {.resources = tracker.resources()});
    tracker.note_peers("job"_id, {seen_in});
  }
  return {tracker.resources().front(), signatures.confirmed()};
}

TEST(KnownLeak, WarnsSoonerButIsNeitherPublishedNorCriticalOnAMatchAlone) {
  const auto young = Trace(14_GiB).ramp(14_GiB + 400_MiB, 150s);
  EXPECT_EQ(test::first_warning(follow(young, 0).resource), std::nullopt);
  const auto [resource, confirmed] = follow(young, 2);
  EXPECT_EQ(resource.level(), Level::warning);
  EXPECT_LT(resource.forecast.time_left.value().expected, 15min);
  EXPECT_EQ(resource.alerts.back().forecast.peer_evidence.seen_in, 2);
  EXPECT_TRUE(confirmed.empty());

  const auto whole = follow(Trace(14_GiB).ramp(14_GiB + 1600_MiB, 600s), 2);
  EXPECT_EQ(whole.resource.level(), Level::critical);
  EXPECT_EQ(whole.confirmed.size(), 1U);
}

TEST(LeakSignatures, GivesTheShapeAndWithdrawsALeakThatStopsGrowing) {
  const auto leak = Trace(8_GiB).ramp(15_GiB, 2h);
  const auto steady = follow(leak, 0).confirmed;
  ASSERT_EQ(steady.size(), 1U);
  EXPECT_EQ(steady[0].signature.shape, GrowthShape::steady);
  EXPECT_NEAR(steady[0].rate * 2h / 7_GiB, 1, 0.05);
  const auto cubic = Trace(8_GiB).curve(2h, [](Seconds age) { return 7_GiB * std::pow(age / 2h, 3); });
  EXPECT_EQ(follow(cubic, 0).confirmed.at(0).signature.shape, GrowthShape::accelerating);
  EXPECT_EQ(follow(Trace(leak).flat(2h), 0).confirmed.at(0).rate, BytesPerSecond());
}

}  // namespace
}  // namespace oomcast::cluster
