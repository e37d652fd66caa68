#include <fmt/format.h>

#include "base/process.hpp"
#include "report/json/json.hpp"
#include "store/recording/reader.hpp"
#include "store/recording/recorder.hpp"
#include "store/recording_store.hpp"
#include "support/printers.hpp"
#include "support/scratch.hpp"
#include "support/series.hpp"

namespace oomcast::test {
namespace {

using std::filesystem::perms;
using ::testing::HasSubstr;

Finding full_finding() {
  const Frame line{"", 0, "__getitem__", "/home/dataset.py", 56};
  const Frame call{"/lib/libdecord.so", 0x1234, "decord::AudioReader::Read", "audio_reader.cc", 7};
  return {Cause::native_leak,
          2_MiB / 1s,
          0.75,
          line,
          "libdecord.so",
          call,
          42,
          "python",
          8,
          3,
          MappingKind::heap,
          {{AdviceId::native_call, {"libdecord.so"}}, {AdviceId::extract_frames}},
          {{{line, call}, 1_MiB / 1s}, {{line, {"/lib/libdecord.so", 0x99}}, 512_KiB / 1s}},
          "gpu0"_id,
          Holder{"Scores.rows", "list", 1'200'000, 32'000},
          "validation",
          Frame{"", 0, "main", "/home/train.py", 9},
          Source::tensorflow,
          "| Allocated memory |\n",
          3};
}

/// A report with every field set. tests/data/version-1.oomcast holds it, and three samples.
Report full_report() {
  const Forecast leak{Verdict::leak, 2_MiB / 1s,    TimeLeft{30min, 25min, 40min},      20min, 0.75,
                      true,          Engine::rules, StepForecast{700, 100, 4_MiB, 1600}};
  Forecast by_model = leak;
  by_model.engine = Engine::model;
  return {.run = Run{"20260314-093000-000abcde",
                     "python 训练.py --token=***",
                     "node1",
                     42,
                     std::chrono::sys_seconds(1'773'480'600s),
                     1h,
                     RunState::finished,
                     {.signal = 9, .oom_killed = true}},
          .resources = {{{"job"_id, {{"limit_source", "cgroup /job"}}}, 3600, 9_GiB, 8_GiB, 16_GiB, {Verdict::stable}},
                        {{"gpu0/42"_id, {{"pid", "42"}}}, 10, 2_GiB, 2_GiB, std::nullopt, leak},
                        {{"gpu0"_id},
                         10,
                         2_GiB,
                         2_GiB,
                         4_GiB,
                         leak,
                         {{10min, Level::warning, leak, 1_GiB, 4_GiB, true, {"gpu0/42"_id, "gpu0/43"_id}},
                          {20min, Level::resolved, {Verdict::stable}}}}},
          .events = {{59min, EventKind::oom_kill, "the kernel killed python"},
                     {1h, EventKind::gpu_oom, "pid 42 ran out", AdviceId::gpu_full, "| OOMs: 1 |\n"}},
          .gauges = {{{host_memory, "threads", 4}, 9}},
          .processes = {{{42, 1234, "python", 7_GiB}, 8_GiB}},
          .notices = {"a notice"},
          .findings = {full_finding(), {.growth = 1_KiB / 1s}},
          .shadow = Shadow{"built-in", "0123456789ab", {{"gpu0"_id, 9min, Level::warning, by_model}}}};
}

store::TrackPoint sample_at(Seconds time, Bytes used) {
  return store::point_of(Reading{{.id = "job"_id}, {time, used, 16_GiB, std::nullopt, 7, "train", Source::procfs}});
}

std::vector<Sample> samples_in(const std::filesystem::path& path) {
  std::vector<Sample> samples;
  store::read_samples(path, [&](const Reading& reading, double) { samples.push_back(reading.sample); });
  return samples;
}

void expect_full_recording(const std::filesystem::path& path) {
  const Report read = store::read_recording(path);
  EXPECT_EQ(report::report_json(read), report::report_json(full_report()));
  EXPECT_EQ(read.resources.at(2).forecast, full_report().resources.at(2).forecast);
  const auto samples = samples_in(path);
  ASSERT_EQ(samples.size(), 3U);
  EXPECT_EQ(samples[2].time, 2s);
  EXPECT_EQ(samples[2].used, 3_GiB);
  EXPECT_EQ(samples[2].limit, 16_GiB);
  EXPECT_EQ(samples[2].step, 7);
  EXPECT_EQ(samples[2].phase, "train");
}

class Recording : public ::testing::Test {
 protected:
  Scratch scratch;
  std::filesystem::path path = scratch.path("state/runs/a.oomcast");
};

TEST_F(Recording, GivesBackItsEnvironmentAndSourceAndItsCurvesInParts) {
  Report report = full_report();
  report.environment = {{"torch", "2.9.0"}};
  report.sources = {{"/home/dataset.py", 56, 55, {"", "  read()"}, true}};
  store::RecordingWriter writer(path);
  const ProcessUsage process{42, 1234, "a b"};
  writer.write(report, std::vector{sample_at(0s, 1_GiB), store::point_of(process, {0s, 1_GiB, 2_GiB})});
  CurveStore curve_store({});
  const Seconds until = store::read_curves(path, curve_store, store::before_any_sample);
  writer.write(report, std::vector{sample_at(1s, 3_GiB)});
  EXPECT_EQ(store::read_curves(path, curve_store, until), 1s);
  EXPECT_EQ(highs_of(curve_store.curve_of("job"_id).value(), 2), (std::vector{1_GiB, 3_GiB}));
  EXPECT_EQ(curve_store.curves().processes.at({42, 1234}).curve.peak(), 2_GiB);
  EXPECT_EQ(store::read_recording(path).environment, report.environment);
  EXPECT_EQ(store::read_recording(path).sources, report.sources);
}

TEST_F(Recording, GivesBackAllThatWasWritten) {
  store::RecordingWriter writer(path);
  writer.write(full_report(), std::vector{sample_at(0s, 1_GiB)});
  writer.write(full_report(), std::vector{sample_at(1s, 2_GiB), sample_at(2s, 3_GiB)});
  expect_full_recording(path);
}

TEST_F(Recording, GivesBackTheFiguresOfAGpuOom) {
  Report report = full_report();
  report.events.at(1).gpu_oom = {{1_GiB, 2_GiB, 3_GiB, std::nullopt, 5_GiB}, GpuOomCause::other_process, true};
  store::RecordingWriter(path).write(report, {});
  EXPECT_EQ(report::report_json(store::read_recording(path)), report::report_json(report));
  EXPECT_THAT(report::report_json(report), ::testing::HasSubstr("other-process"));
}

TEST_F(Recording, OfVersion1OpensWhole) { expect_full_recording(TEST_DATA "/version-1.oomcast"); }

TEST_F(Recording, GivesAGpusSamplesItsLatestActivity) {
  const auto gpu_at = [](Seconds time) { return store::point_of(Reading{{"gpu0"_id}, {time, 1_GiB}}); };
  store::RecordingWriter(path).write(
      full_report(), std::vector{gpu_at(0s), store::point_of(Gauge{"gpu0"_id, "temperature_c", 70}, 1s), gpu_at(2s),
                                 sample_at(3s, 1_GiB)});
  const auto samples = samples_in(path);
  EXPECT_EQ(samples.at(0).activity.temperature_c, std::nullopt);
  EXPECT_EQ(samples.at(1).activity.temperature_c, 70);
  EXPECT_EQ(samples.at(2).activity.temperature_c, std::nullopt);
}

TEST_F(Recording, IsPrivateToItsUser) {
  store::RecordingWriter(path).write(full_report(), {});
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_read | perms::owner_write);
  EXPECT_EQ(std::filesystem::status(scratch.path("state")).permissions(), perms::owner_all);
}

TEST_F(Recording, IsRunningOnlyWhileItsWriterLives) {
  Report report = full_report();
  report.run.value().state = RunState::running;
  report.run.value().host = host_name();
  {
    store::RecordingWriter writer(path);
    writer.write(report, {});
    EXPECT_EQ(store::read_recording(path).run.value().state, RunState::running);
  }
  EXPECT_EQ(store::read_recording(path).run.value().state, RunState::interrupted);
}

TEST_F(Recording, FromAnotherMachineIsRunningIfItWasWrittenRecently) {
  Report report = full_report();
  oomcast::Run& run = report.run.value();
  run.state = RunState::running;
  run.started = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) - 1h;
  store::RecordingWriter(path).write(report, {});
  EXPECT_EQ(store::read_recording(path).run.value().state, RunState::running);
}

TEST_F(Recording, ThinsOldSamplesButKeepsEveryPeakAndTheOrder) {
  store::RecordingWriter writer(path, {}, {.points_per_tier = 500});
  for (int batch = 0; batch < 100; ++batch) {
    std::vector<store::TrackPoint> points;
    for (int i = 400 * batch; i < 400 * (batch + 1); ++i)
      points.push_back(sample_at(i * 1s, i == 123 ? 15_GiB : 1_GiB));
    writer.write(full_report(), points);
  }
  const auto samples = samples_in(path);
  EXPECT_LT(samples.size(), 1700U);
  EXPECT_TRUE(std::ranges::is_sorted(samples, {}, &Sample::time));
  EXPECT_EQ(std::ranges::max(samples, {}, &Sample::highest).highest(), 15_GiB);
  EXPECT_EQ(samples.back().time - samples[samples.size() - 2].time, 1s);
  EXPECT_EQ(store::Database(path, true).number("SELECT sum(samples) FROM point"), 40'000);
}

TEST_F(Recording, DropsTheBriefestProcessesWhenThereAreTooMany) {
  store::RecordingWriter writer(path, {}, {.tracks = 50});
  for (int pid = 2; pid < 300; ++pid) {
    const Seconds time = pid * 10s;
    writer.write(full_report(), std::vector{sample_at(time, 1_GiB), store::point_of(ProcessUsage{1, 1, "main"}, {time}),
                                            store::point_of(ProcessUsage{pid, 1, "worker"}, {time})});
  }
  store::Database database(path, true);
  EXPECT_LE(database.number("SELECT count(*) FROM track"), 50);
  EXPECT_EQ(database.number("SELECT count(*) FROM point JOIN track ON id = track WHERE subject = '1 1 main'"), 298);
  EXPECT_EQ(database.number("SELECT count(*) FROM point WHERE track NOT IN (SELECT id FROM track)"), 0);
}

TEST_F(Recording, IsWrittenOnceItsFolderCanBeCreated) {
  scratch.write("state", "a file where the folder should be");
  store::RecordingWriter writer(path);
  EXPECT_THROW(writer.write(full_report(), {}), store::StoreError);
  std::filesystem::remove(scratch.path("state"));
  writer.write(full_report(), {});
  EXPECT_EQ(store::read_recording(path).events.size(), 2U);
}

TEST_F(Recording, IsRefusedIfForeignNewerOrDamaged) {
  const auto refusal = [&] { return refusal_of([&] { store::read_recording(path); }); };
  EXPECT_THAT(refusal(), HasSubstr("No such file"));
  store::RecordingWriter(path).write(full_report(), {});
  store::Database(path, true).execute("PRAGMA user_version = 3");
  EXPECT_THAT(refusal(), HasSubstr("format version 3, and this oomcast reads up to version 2; upgrade"));
  store::Database(path, true).execute("PRAGMA user_version = 2");
  std::filesystem::resize_file(path, 5000);
  EXPECT_THAT(refusal(), HasSubstr("damaged"));
  scratch.write("state/runs/a.oomcast", "t_s,used_bytes\n");
  EXPECT_THAT(refusal(), HasSubstr("not an oomcast recording"));
}

TEST(RecordingStore, FindsTheLatestOrTheOneThatIsMeant) {
  const Scratch home;
  const store::RecordingStore recordings(home.root());
  EXPECT_THAT(refusal_of([&] { return recordings.find(std::nullopt); }), HasSubstr("no recordings"));
  for (const char* id : {"20260102-aa", "20260101-bb"}) home.write(fmt::format("runs/{}.oomcast", id), "x");
  EXPECT_EQ(recordings.find(std::nullopt), recordings.path_of("20260102-aa"));
  EXPECT_EQ(recordings.find("bb"), recordings.path_of("20260101-bb"));
  EXPECT_THAT(refusal_of([&] { return recordings.find("2026"); }), HasSubstr("several recordings"));
}

}  // namespace
}  // namespace oomcast::test
