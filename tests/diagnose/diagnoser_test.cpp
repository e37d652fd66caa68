#include "diagnose/host/diagnoser.hpp"

#include "report/words/findings.hpp"
#include "support/printers.hpp"

namespace oomcast::diagnose {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string packages = "/env/lib/python3.12/site-packages/";
const Frame interpreter{"/env/bin/python3.12", 1};

Frame at_line(const std::string& file, int line, const std::string& function = "step") {
  return {.function = function, .file = file, .line = line};
}

/// Ten minutes of a job whose figures are straight lines. Rates are in MiB a second.
class Diagnosis : public ::testing::Test {
 protected:
  struct Rates {
    double used = 10;
    double heap = 0;
    double copied = 0;
    double shared = 0;
    double threads = 0;
    double in_dev_shm = 0;
    int freed_at = 601;    ///< From this second on, no site has a block.
    int level_from = 601;  ///< From this one on, the kernel's figures stay as they are.
  };

  /// `frames` are innermost first.
  void add_site(const std::vector<Frame>& frames, double rate, Origin origin = Origin::heap, Bytes start = {},
                bool by_new_thread = false) {
    std::array<std::vector<FrameId>, 2> stacks;
    for (const Frame& frame : frames)
      stacks.at(frame.is_native() ? 0 : 1).push_back(catalog.frames.id_of(frame).value());
    const Site site{origin, by_new_thread, catalog.stacks.id_of(stacks[0]).value(),
                    catalog.stacks.id_of(stacks[1]).value()};
    lines_by_site[catalog.sites.id_of(site).value()] = {start, rate};
  }

  std::vector<Finding> explain(Rates rates) {
    Diagnoser diagnoser(catalog, [](auto) {});
    const auto growth = [&](int time) { return Growth{time * 1s, time * 1s, rates.used * 1_MiB / 1s}; };
    for (int time = 0; time <= 600; ++time) {
      const Bytes mib = 1_MiB * std::min(time, rates.level_from);
      HostEvidence evidence{.time = time * 1s,
                            .used = 1_GiB + mib * rates.used,
                            .shared = mib * rates.shared,
                            .copied = mib * rates.copied,
                            .most_threads = static_cast<int>(time * rates.threads),
                            .heap_added = mib * rates.heap,
                            .probed_heap_added = mib * rates.heap,
                            .in_dev_shm = mib * rates.in_dev_shm,
                            .probed = {7}};
      for (const auto& [site, line] : lines_by_site) evidence.sites[site] = {line.first + mib * line.second, 1, 7};
      if (time >= rates.freed_at) evidence.sites.clear();
      diagnoser.observe(evidence, {{{7, 0, "python", evidence.used - evidence.shared}}});
      if (time % 10 == 9) diagnoser.review(time * 1s, growth(time));
      seconds_of_objects += diagnoser.wants_objects() ? 1 : 0;
    }
    return diagnoser.explain(growth(600));
  }

  /// Such as `native-leak 30 a.py:3`, with the percentage.
  std::vector<std::string> summary(Rates rates) {
    std::vector<std::string> lines;
    for (const Finding& finding : explain(rates)) {
      lines.push_back(std::string(name_of(finding.cause)) + " " + std::to_string(std::lround(100 * finding.share)));
      if (finding.place) lines.back() += " " + finding.place->file + ":" + std::to_string(finding.place->line);
    }
    return lines;
  }

  SiteCatalog catalog;
  std::map<SiteId, std::pair<Bytes, double>> lines_by_site;
  int seconds_of_objects = 0;
};

TEST_F(Diagnosis, RanksByGrowthNotSizeAndReportsTheUnexplainedRest) {
  add_site({interpreter, at_line("a.py", 1)}, 0, Origin::heap, 50_GiB);
  add_site({interpreter, at_line("a.py", 2)}, 2);
  add_site({{"/lib/libcodec.so", 1}, at_line("a.py", 3)}, 2.5);
  add_site({{"/lib/libcodec.so", 2}, at_line("a.py", 3), at_line("b.py", 9)}, 2.5);
  EXPECT_THAT(summary({}), ElementsAre("native-leak 50 a.py:3", "unattributed 30", "python-retention 20 a.py:2"));
  EXPECT_EQ(seconds_of_objects, 0);
}

TEST_F(Diagnosis, NeverClaimsMoreThanTheKernelSees) {
  add_site({{"/lib/libcodec.so", 1}, at_line("a.py", 3)}, 100);
  EXPECT_THAT(summary({.shared = 4}), ElementsAre("native-leak 60 a.py:3", "shared-memory 40"));
}

TEST_F(Diagnosis, PointsToDevShmOnlyIfThatGrows) {
  EXPECT_EQ(explain({.shared = 10, .in_dev_shm = 10}).at(0).advice.at(0).id, AdviceId::shared_files);
  EXPECT_EQ(explain({.shared = 10}).at(0).advice.at(0).id, AdviceId::shared_mappings);
}

TEST_F(Diagnosis, MemoryThatIsNeverTouchedDoesNotHideARealLeak) {
  add_site({interpreter, at_line("zeros.py", 1)}, 500);
  add_site({interpreter, at_line("ones.py", 2)}, 9);
  EXPECT_THAT(summary({}), ElementsAre("python-retention 90 ones.py:2", "python-retention 10 zeros.py:1"));
}

TEST_F(Diagnosis, AFewIdleThreadsDoNotExplainMuchGrowth) {
  EXPECT_THAT(summary({.threads = 0.125}), ElementsAre("unattributed 90", "thread-pileup 10"));
}

TEST_F(Diagnosis, NamesTheUsersLineAndTheOutermostLibrary) {
  add_site({{"/lib/libstdc++.so.6", 1},
            {"/lib/libavutil.so.56", 1, "av_malloc"},
            {packages + "decord/libdecord.so", 1, "decord::AudioReader::AudioReader"},
            {"/lib/libffi.so.8", 1},
            {"/env/lib/python3.12/lib-dynload/_ctypes.so", 1},
            interpreter,
            at_line(packages + "decord/_ffi/function.py", 1),
            at_line("<string>", 2),
            at_line("/home/dataset.py", 56, "__getitem__"),
            at_line(packages + "torch/utils/data/_utils/worker.py", 3, "_worker_loop"),
            at_line("/home/train.py", 4)},
           10);
  EXPECT_EQ(
      report::brief_findings(explain({})),
      "  cause   native leak in pid 7 (python): 100% of the growth, +10 MiB/s\n"
      "          dataset.py:56 __getitem__ > libdecord.so > av_malloc\n"
      "  advice  decord 0.6.0 never frees the audio that an AudioReader decodes. Build decord from source, or read\n"
      "          the audio with another library. Meanwhile, set persistent_workers=False and shorten the epochs, so\n"
      "          that the workers restart more often.\n");
}

TEST_F(Diagnosis, BlamesAnInstalledPackageIfThatIsAllThereIs) {
  add_site({interpreter, at_line("/env/lib/python3.12/json/decoder.py", 1), at_line(packages + "tool/train.py", 2),
            at_line("/env/bin/tool", 8)},
           10);
  EXPECT_EQ(explain({}).at(0).place.value().line, 2);
}

TEST_F(Diagnosis, TensorsAreKeptByPythonButKernelsByTheLibrary) {
  add_site({{"/t/libc10.so", 1, "c10::alloc_cpu"}, {"/t/libtorch_python.so", 1}, at_line("a.py", 1)}, 6);
  add_site({{"/t/libtorch_cpu.so", 1, "dnnl::impl::malloc"}, {"/t/libtorch_python.so", 2}, at_line("a.py", 2)}, 3);
  add_site({{"/t/libsox.so", 1}, {"/t/libtorch_python.so", 3}, at_line("a.py", 3)}, 1);
  EXPECT_THAT(summary({}), ElementsAre("python-retention 60 a.py:1", "native-leak 30 a.py:2", "native-leak 10 a.py:3"));
  EXPECT_THAT(report::advice_of(explain({}).at(0)), HasSubstr("loss.item()"));
  EXPECT_THAT(report::advice_of(explain({}).at(1)), HasSubstr("ONEDNN_PRIMITIVE_CACHE_CAPACITY"));
}

TEST_F(Diagnosis, HolesBetweenLeakedBlocksCountAsPartOfTheLeak) {
  add_site({interpreter, at_line("a.py", 1)}, 4);
  EXPECT_THAT(summary({.heap = 10}), ElementsAre("python-retention 100 a.py:1"));
}

TEST_F(Diagnosis, BlocksThatAreFreedAtExitStayToBlameForAHeapThatDoesNotShrink) {
  add_site({interpreter, at_line("a.py", 1)}, 5);
  for (const int exit : {595, 570, 500, 400}) {
    EXPECT_THAT(summary({.heap = 10, .freed_at = exit, .level_from = exit}), ElementsAre("python-retention 100 a.py:1"))
        << exit;
  }
}

TEST_F(Diagnosis, BlocksThatAreFreedAreNotToBlameForGrowthThatGoesOn) {
  add_site({interpreter, at_line("a.py", 1)}, 5);
  EXPECT_THAT(summary({.heap = 10, .freed_at = 450}), ElementsAre("fragmentation 100"));
}

TEST_F(Diagnosis, AHeapThatGrowsAroundFewBlocksIsFragmentation) {
  add_site({interpreter, at_line("a.py", 1)}, 1);
  EXPECT_THAT(summary({.heap = 7, .copied = 3}),
              ElementsAre("fragmentation 60", "copy-on-write 30", "python-retention 10 a.py:1"));
}

TEST_F(Diagnosis, ThreadsThatPileUpAreNotBlamedForAnOldThreadsLeak) {
  add_site({interpreter, at_line("a.py", 1)}, 2, Origin::heap, {}, true);
  add_site({interpreter, at_line("a.py", 2)}, 7);
  EXPECT_THAT(summary({.threads = 1}), ElementsAre("python-retention 70 a.py:2", "thread-pileup 30 a.py:1"));
}

TEST_F(Diagnosis, ArenasGoToTheLineWhoseObjectsStayAndAreSampledInBursts) {
  add_site({interpreter, at_line("churn.py", 1)}, 10, Origin::arena);
  add_site({interpreter, at_line("churn.py", 1)}, 8, Origin::recyclable_object);
  add_site({interpreter, at_line("a.py", 2)}, 2, Origin::object);
  EXPECT_THAT(summary({}), ElementsAre("python-retention 100 a.py:2"));
  EXPECT_EQ(seconds_of_objects, 120);
}

TEST_F(Diagnosis, ArenasGoToAGrowingListIfItsItemsComeFromFreeLists) {
  add_site({interpreter, at_line("churn.py", 1)}, 9.7, Origin::arena);
  add_site({interpreter, at_line("churn.py", 1)}, 9.7, Origin::recyclable_object);
  add_site({interpreter, at_line("a.py", 2)}, 0.3, Origin::grown);
  EXPECT_THAT(summary({}), ElementsAre("python-retention 100 a.py:2"));
}

TEST_F(Diagnosis, ArenasGoToRecyclableObjectsIfNothingElseGrows) {
  add_site({interpreter, at_line("churn.py", 1)}, 10, Origin::arena);
  add_site({interpreter, at_line("a.py", 2)}, 10, Origin::recyclable_object);
  EXPECT_THAT(summary({}), ElementsAre("python-retention 100 a.py:2"));
}

}  // namespace
}  // namespace oomcast::diagnose
