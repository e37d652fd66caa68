#include <gmock/gmock.h>

#include <random>

#include "base/error.hpp"
#include "run/job_collector.hpp"
#include "run/replay.hpp"
#include "store/recording/reader.hpp"
#include "store/recording/recorder.hpp"
#include "support/scratch.hpp"
#include "support/series.hpp"

namespace oomcast::store {
namespace {

/// A tick with something in every part.
Tick full_tick() {
  const Frame frame{"/lib/libdecord.so", 0x1234, "decode", "reader.cc", 77};
  const HookState state{.step = 12,
                        .last_step = 100,
                        .phase = "train",
                        .devices = {{Source::jax, 1, "uuid", 1_GiB, 2_GiB, 3_GiB, 4_GiB, 5_MiB, 6_GiB, 1, 2, 7_MiB, 9}},
                        .gains = {{"train", {Bytes(-3), 2_MiB}}},
                        .generator = frame,
                        .is_final = true};
  const GpuOomFigures figures{1_GiB, 2_GiB, 3_GiB, 4_GiB, 5_GiB, 6_GiB, 7_GiB};
  const Problem problem{"gpu-oom", "summary", 3, "evidence", 1_GiB, "sum", "history", "advice"};
  return {.time = 1.0625s / 3,
          .readings = {{{"gpu1.mig2/42"_id, {{"pid", "42"}}},
                        {0.1s, Bytes(0.5), 2_GiB, 3_GiB, 4, "train", Source::pytorch, 9, {55.5F, 70}}}},
          .ended = {"gpu0.split"_id},
          .gauges = {{"job@run 2"_id, "threads", 1e300}},
          .processes = {{42, ~std::uint64_t{0}, "python", 1_GiB}},
          .events = {{1s, EventKind::gpu_oom, "detail", AdviceId::gpu_leak, "a\nb\n",
                      GpuOom{figures, GpuOomCause::leak, true}}},
          .notices = {"注意"},
          .is_sample = true,
          .evidence =
              HostEvidence{1s, 2_GiB, 3_MiB, 4_MiB, 5, 6_MiB, 7_MiB, 8_MiB, 9_MiB, {42}, {{3, {1_MiB, 2, 42, 1_KiB}}}},
          .new_sites = {{frame}, {{0, 0}}, {{Origin::arena, true, 1, 2}}},
          .hooks = HookInput{{{.pid = 42,
                               .time = 1s,
                               .is_from_loop = true,
                               .state = state,
                               .snapshot = GpuSnapshot{{{frame}, 1_GiB}},
                               .memory_summary = "table",
                               .census = std::vector<Container>{{"Meter.seen", "list", 8, 1_MiB, 99}}}},
                             {{42, state}},
                             {{1s, 42, GpuId{1}, 12, figures, true, "table"}}},
          .dropped = {"shm"_id},
          .planned_end = -5s,
          .peers = {{"gpu0"_id, {1, 2, 3, true}}},
          .can_retry_rescue = true,
          .symbols = {frame},
          .ranks = {{42, 0}},
          .end = JobEnd{RunState::detached, 1, 9, true, true},
          .explanation = Explanation{{problem}, {problem}, problem}};
}

std::string encoded(const Tick& tick) {
  std::string bytes;
  encode(tick, bytes);
  return bytes;
}

Tick decoded(std::string_view bytes) { return decode_tick(bytes); }

TEST(TickCodec, GivesBackExactlyWhatWasEncoded) {
  const Tick tick = decoded(encoded(full_tick()));
  EXPECT_EQ(encoded(tick), encoded(full_tick()));
  EXPECT_EQ(tick.time, full_tick().time);
  EXPECT_EQ(tick.readings.at(0).series.id, "gpu1.mig2/42"_id);
  EXPECT_EQ(tick.processes.at(0).start_ticks, ~std::uint64_t{0});
  EXPECT_EQ(tick.hooks.value().states.at(42).gains.at("train").host, Bytes(-3));
  EXPECT_EQ(tick.explanation, full_tick().explanation);
}

TEST(TickCodec, RefusesEveryCutAndSurvivesEveryChangedByte) {
  const std::string bytes = encoded(full_tick());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_THROW(decoded(bytes.substr(0, i)), StoreError);
    std::string changed = bytes;
    changed[i] = '\xff';
    try {
      EXPECT_LT(encoded(decoded(changed)).size(), 2 * bytes.size());
    } catch (const StoreError& error) {
      EXPECT_THAT(error.what(), ::testing::HasSubstr("this version"));
    }
  }
}

TEST(TickCodec, LetsNoControlCodeThrough) {
  EXPECT_EQ(decoded(encoded({.notices = {"\033[2J"}})).notices.at(0), "?[2J");
}

TEST(TickCodec, RefusesWhatWouldCrashTheAnalyzer) {
  const HookReport empty_stack{.snapshot = GpuSnapshot{{{}, 1_GiB}}};
  EXPECT_THROW(decoded(encoded({.hooks = HookInput{{empty_stack}}})), StoreError);
  EXPECT_THROW(decoded(encoded({.processes = {{.pid = -1}}})), StoreError);

  std::string setup;
  encode(AnalyzerSetup{.profile = {.runs = {{.memory = {{"job", {}}}}}}}, setup);
  std::string_view bytes = setup;
  EXPECT_THROW(decode_setup(bytes), StoreError);
}

TEST(TickCodec, LimitsTimesAndTheMemoryOfATick) {
  EXPECT_EQ(decoded(encoded({.time = Seconds(-1e308)})).time, Seconds(-0x1p53));
  // Field 6 is the list of events. Here it has 2^19 of them, and each is a single 0.
  const std::string many_events = "\x06\x80\x80\x20" + std::string((1U << 19U) + 1, '\0');
  EXPECT_THROW(decoded(many_events), StoreError);
}

TEST(JobSecrets, LeavesNoHashOfAContainersPath) {
  run::JobSecrets secrets({}, {}, {});
  const auto numbers_for = [&](std::size_t one, std::size_t other) {
    std::vector<Container> census{{.path_hash = one}, {.path_hash = other}};
    secrets.hide_path_hashes(census);
    return std::vector{census[0].path_hash, census[1].path_hash};
  };
  EXPECT_THAT(numbers_for(111, 222), ::testing::ElementsAre(0, 1));
  EXPECT_THAT(numbers_for(333, 111), ::testing::ElementsAre(2, 0));
}

class RecordedInputs : public ::testing::Test {
 protected:
  static constexpr std::size_t capacity = 64U << 10U;

  /// Each tick has about 300 bytes that cannot be compressed.
  void record(int first_second, int end_second, bool is_lost = false) {
    InputBatch batch{.has_lost_ticks = is_lost};
    std::vector<TrackPoint> points;
    for (int second = first_second; second < end_second; ++second) {
      Tick tick{second * 1s, {{{host_memory}, {second * 1s, bytes(second)}}}};
      if (second == 0) tick.new_sites.frames = {{.function = "first"}};
      if (second == 0) tick.planned_end = 1h;
      tick.ranks[second] = 0;
      for (int i = 0; i < 64; ++i) tick.processes.push_back({.used = bytes(random_())});
      batch.add(tick);
      points.push_back(point_of(tick.readings[0]));
    }
    writer.add(batch);
    writer.write({.run = oomcast::Run{.duration = end_second * 1s}, .resources = {{}}}, points);
  }

  /// Checks that the ticks bring the first frame once, and nearly every sample in order.
  std::optional<Seconds> expect_whole_run(std::size_t seconds) {
    std::vector<Seconds> times;
    std::size_t frames = 0;
    const auto exact_from = read_ticks(path, [&](const Tick& tick, double) {
      frames += tick.new_sites.frames.size();
      EXPECT_TRUE(!tick.planned_end || times.empty()) << "the planned end must come before every sample";
      for (const Reading& reading : tick.readings) times.push_back(reading.sample.time);
    });
    EXPECT_EQ(frames, 1U);
    EXPECT_GE(times.size(), seconds - 1);
    EXPECT_EQ(std::ranges::adjacent_find(times, std::greater_equal()), times.end());
    return exact_from;
  }

  test::Scratch scratch;
  std::filesystem::path path = scratch.path("runs/a.oomcast");
  RecordingWriter writer{path, {.model = "abc", .job_age = 3s}, {}, capacity};

 private:
  std::minstd_rand random_{1};
};

TEST_F(RecordedInputs, AreAllThereForAShortRun) {
  for (int second = 0; second < 100; second += 5) record(second, second + 5);
  EXPECT_EQ(expect_whole_run(100), 0s);
  EXPECT_EQ(read_setup(path).value().model, "abc");
}

TEST_F(RecordedInputs, StayBoundedAndKeepTheLatestTicksAndEverySite) {
  for (int second = 0; second < 1000; second += 10) record(second, second + 10);
  EXPECT_THAT(expect_whole_run(1000).value().count(), ::testing::AllOf(::testing::Gt(700), ::testing::Lt(900)));
  EXPECT_LE(Database(path, true).number("SELECT sum(length(ticks)) FROM input"), capacity);
  EXPECT_EQ(Database(path, true).number("SELECT count(lasting) FROM input"), 1);
}

TEST_F(RecordedInputs, AreExactOnlyAfterTicksThatWereLost) {
  record(0, 10);
  record(10, 20, true);
  record(20, 30);
  EXPECT_EQ(expect_whole_run(30), 20s);
}

TEST_F(RecordedInputs, WaitForADiskThatFails) {
  scratch.write("runs", "a file where the folder should be");
  EXPECT_THROW(record(0, 1), StoreError);
  std::filesystem::remove(scratch.path("runs"));
  record(1, 10);
  EXPECT_EQ(expect_whole_run(10), 0s);
}

TEST_F(RecordedInputs, AreMaskedAgainInTheCurvesOfAReplay) {
  InputBatch batch;
  batch.add(
      {.readings = {{{host_memory}, {.phase = "password=Xk29fhQ1"}}}, .processes = {{1, 1, "password=Xk29fhQ1"}}});
  writer.add(batch);
  writer.write({.run = oomcast::Run()}, {});
  const Curves curves = run::replay(path, {}, [](double) {}).curve_store->curves();
  EXPECT_EQ(curves.phases.at(0).name, "password=***");
  EXPECT_EQ(curves.processes.at({1, 1}).last.name, "password=***");
}

TEST_F(RecordedInputs, LoseASecretThatBecomesKnownLater) {
  const std::string secret = "correct-horse-battery";
  const Frame frame{"/" + secret + "/a.so", 1, secret, secret};
  const HookState state{.phase = secret, .gains = {{secret, {}}}, .generator = frame};
  const auto tick_at = [&](Seconds time) {
    return Tick{.time = time,
                .readings = {{{host_memory}, {.time = time, .phase = secret}}},
                .processes = {{1, 1, secret}},
                .events = {{.detail = secret, .memory_summary = secret}},
                .notices = {secret},
                .new_sites = {{frame}},
                .hooks = HookInput{{{.state = state,
                                     .snapshot = GpuSnapshot{{{frame}, 1_GiB}},
                                     .memory_summary = secret,
                                     .census = std::vector<Container>{{secret, secret}}}},
                                   {{1, state}},
                                   {{.memory_summary = secret}}},
                .surveys = {{.bounds = {{.name = secret}}}},
                .symbols = {frame}};
  };
  const auto stored = [&] {
    std::string bytes = read_file(path, 1U << 20U);
    Database database(path, true);
    InputReader(database).read_kept([&](const Tick& tick) { encode(tick, bytes); });
    database.execute("BEGIN; UPDATE input SET ticks = NULL");
    InputReader(database).read_lasting([&](const Tick& tick) { encode(tick, bytes); });
    return bytes;
  };
  Recorder recorder(path, {});
  const auto learn = [&](std::string_view value) {
    Masker masker;
    masker.add_secret(value);
    recorder.mask(masker);
  };
  const auto record_at = [&](Seconds time, RunState run_state) {
    const Tick tick = tick_at(time);
    recorder.add(tick);
    recorder.publish(
        {.run = oomcast::Run{.duration = time, .state = run_state}, .events = tick.events, .notices = tick.notices});
    ASSERT_TRUE(recorder.finish());
  };

  record_at(100s, RunState::running);
  EXPECT_THAT(stored(), ::testing::HasSubstr(secret));
  learn(secret);
  record_at(101s, RunState::running);
  record_at(102s, RunState::running);
  EXPECT_THAT(stored(), ::testing::Not(::testing::HasSubstr(secret)));

  // At the end of the run, a search does not wait for its pause.
  learn("a.so");
  record_at(103s, RunState::finished);
  EXPECT_THAT(stored(), ::testing::Not(::testing::HasSubstr("a.so")));
  std::vector<std::string> modules;
  EXPECT_EQ(read_ticks(path, [&](const Tick& tick, double) { modules.push_back(tick.symbols.at(0).module); }), 0s);
  EXPECT_THAT(modules, ::testing::AllOf(::testing::SizeIs(4), ::testing::Each("/***/***")));
}

TEST_F(RecordedInputs, LeaveNoCopyOfASecretInTheFreeSpaceOfTheFile) {
  Masker secrets;
  secrets.add_secret("Zq7vK2mX9pLw");
  record(0, 10);
  Database(path, true)
      .execute(
          "PRAGMA secure_delete = OFF; INSERT INTO notice VALUES (0, 'in Zq7vK2mX9pLw'), (1, 'kept'); DELETE FROM "
          "notice WHERE position = 0");
  ASSERT_TRUE(secrets.may_occur_in(read_file(path, 16U << 20U)));
  writer.mask(secrets);
  EXPECT_FALSE(secrets.may_occur_in(read_file(path, 16U << 20U)));
}

TEST_F(RecordedInputs, AreRefusedIfDamaged) {
  record(0, 10);
  Database(path, true).execute("UPDATE input SET ticks = x'0102030405'");
  EXPECT_THROW(expect_whole_run(10), UserError);
}

}  // namespace
}  // namespace oomcast::store
