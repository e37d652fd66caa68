// Whether the analyzer tells loads and buffers from leaks. The recordings are of real PyTorch on the simulated GPU and
// of other real libraries, with the default settings.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/replay.hpp"

namespace oomcast::analyzer {
namespace {

using test::replay;
using test::within_share;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(ReplayedHealthyJob, GetsNoAlertNoFindingAndNoRescue) {
  for (const char* name : {"torch_imports_only",
                           "torch_plain_loop",
                           "torch_replay_array",
                           "torch_replay_deque",
                           "torch_load_then_train",
                           "torch_load_then_lightning",
                           "torch_lightning_with_workers",
                           "torch_varied_lengths",
                           "torch_batch_size_search",
                           "torch_feature_queue",
                           "torch_load_to_gpu",
                           "torch_evaluation_that_fits",
                           "library_duckdb_warehouse",
                           "library_faiss_index",
                           "library_gymnasium_replay",
                           "library_h5py_patches",
                           "library_lightgbm_churn",
                           "library_networkx_payments",
                           "library_pandas_orders",
                           "library_polars_compaction",
                           "jax_bucketed_tagger",
                           "zarr_climate_regression",
                           "onnx_ttl_server",
                           "statsmodels_rolling_monitor",
                           "gan_image_pool",
                           "gpu_weight_averaging",
                           "gpu_adapter_server",
                           "xarray_anomalies",
                           "opencv_camera_preroll",
                           "polars_sessionize"}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    EXPECT_THAT(run.alerts, IsEmpty());
    EXPECT_THAT(run.report.findings, IsEmpty());
    EXPECT_NE(run.report.verdict(), Verdict::leak);
    EXPECT_FALSE(run.asks_loop_to_save);
  }
}

TEST(ReplayedHealthyJob, ThatCollectsResultsUntilItsEndGetsNoAlert) {
  for (const char* name : {"torch_embed_corpus", "library_opencv_background", "library_sklearn_neighbours"}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    EXPECT_THAT(run.alerts, IsEmpty());
    EXPECT_TRUE(run.resource(host_memory).forecast.ceiling.value().explains_growth());
  }
}

TEST(ReplayedHealthyJob, WouldBeWarnedOfByItsCurveAlone) {
  for (const char* name : {"torch_replay_array", "torch_replay_deque", "torch_load_then_train", "torch_embed_corpus",
                           "torch_feature_queue", "torch_load_to_gpu", "torch_evaluation_that_fits"})
    EXPECT_THAT(test::replay_without_surveys(name).warnings, Not(IsEmpty())) << name;
}

TEST(ReplayedHealthyJob, KeepsToItsCeiling) {
  for (const auto& [name, kind] : {std::pair("torch_replay_array", BoundKind::block),
                                   {"torch_replay_deque", BoundKind::container},
                                   {"statsmodels_rolling_monitor", BoundKind::container},
                                   {"torch_embed_corpus", BoundKind::loop}}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    const Resource& host = run.resource(host_memory);
    EXPECT_EQ(host.forecast.ceiling.value().kind, kind);
    EXPECT_NEAR(host.forecast.ceiling.value().usage / host.peak, 1, 0.05);
    EXPECT_THAT(run.alerts, IsEmpty());
  }
}

TEST(ReplayedCeiling, LoadThatDoesNotFitIsWarnedOfInItsFirstThird) {
  for (const auto& [name, mib] : {std::pair("torch_load_too_much", 300 * 80), {"host_frames_too_big", 1020 * 3}}) {
    SCOPED_TRACE(name);
    const Alert first = replay(name).warnings.at(0);
    EXPECT_LT(first.used, first.limit.value() / 3);
    EXPECT_THAT(first.forecast.ceiling.value().usage / 1_MiB, within_share(0.1, mib));
  }
}

TEST(ReplayedCeiling, FailedAllocationIsBlamedOnALeakOnlyIfTheGrowthHadNoEnd) {
  const auto cause_in = [](const char* name) { return replay(name).report.events.at(0).gpu_oom.value().cause; };
  EXPECT_EQ(cause_in("torch_load_too_much"), GpuOomCause::excess_data);
  EXPECT_EQ(cause_in("torch_serving_leak"), GpuOomCause::leak);
}

TEST(ReplayedEvaluation, LeakWithoutAnOptimizerIsWarnedOfEarlyAndByTheBatch) {
  for (const char* name : {"torch_serving_leak", "torch_validation_leak"}) {
    SCOPED_TRACE(name);
    const auto run = replay(name);
    EXPECT_LT(run.warnings.at(0).used, run.warnings.at(0).limit.value() / 4);
    EXPECT_EQ(run.top_finding().phase, "evaluation");
  }
  EXPECT_THAT(replay("torch_serving_leak").warnings.at(0).forecast.steps.value().growth / 1_MiB, within_share(0.1, 96));
}

}  // namespace
}  // namespace oomcast::analyzer
