#include "base/text.hpp"
#include "diagnose/advice_rules.hpp"
#include "support/printers.hpp"
#include "support/series.hpp"

namespace oomcast::diagnose {
namespace {

/// The ids of the advice for a finding, separated by spaces.
std::string advice_ids_for(const Finding& finding, Circumstances circumstances = {}) {
  std::string ids;
  for (const Advice& advice : advice_for(finding, circumstances)) ids.append(name_of(advice.id)).append(" ");
  return std::string(trim(ids));
}

Finding finding_with_stack(Cause cause, const std::vector<Frame>& frames) {
  return {.cause = cause, .place = Frame{.file = "train.py"}, .stacks = {{frames}}};
}

TEST(AdviceTable, EveryIdHasBothLanguagesWithTheSamePlaceholders) {
  for (std::size_t i = 0; i < names<AdviceId>.size(); ++i) {
    const Advice advice{static_cast<AdviceId>(i), {"<first>", "<second>"}};
    SCOPED_TRACE(name_of(advice.id));
    const std::string english = describe(advice, {Language::en});
    const std::string chinese = describe(advice, {Language::zh});
    EXPECT_TRUE(contains(english, ".") && !contains(english, "。"));
    EXPECT_TRUE(contains(chinese, "。"));
    for (const std::string& argument : advice.arguments)
      EXPECT_EQ(contains(english, argument), contains(chinese, argument)) << argument;
  }
}

TEST(AdviceTable, EveryCauseHasBothLanguagesAndAdvice) {
  for (std::size_t i = 0; i < names<Cause>.size(); ++i) {
    const auto cause = static_cast<Cause>(i);
    SCOPED_TRACE(name_of(cause));
    EXPECT_NE(cause_phrase(cause, {Language::en}), cause_phrase(cause, {Language::zh}));
    EXPECT_NE(advice_ids_for(finding_with_stack(cause, {})), "");
  }
}

TEST(AdviceTable, KeepsEveryIdThatARecordingMayHold) {
  for (const std::string_view id : words(
           "wrap-inside-launcher wrap-inside-script decord-audio decord-video ffmpeg-frames onednn-cache native-thread "
           "native-call autograd-graph kept-arrays kept-results kept-objects forked-lists glibc-heap shared-tensors "
           "shared-files unclosed-workers unjoined-threads use-the-probe hidden-allocator extract-frames "
           "recycle-data-workers recycle-pool-workers call-in-subprocess kept-batches kept-gpu-tensors "
           "kept-tensorflow-tensors kept-jax-arrays preprocess-on-cpu expandable-segments gpu-full gpu-unseen "
           "stray-context memory-growth gpu-workers gpu-leak gpu-neighbour gpu-oversized pinned-memory "
           "shared-mappings gpu-excess-data"))
    EXPECT_TRUE(from_name<AdviceId>(id)) << id;
}

TEST(AdviceTable, TheFirstFixAndTheFirstWorkaroundThatMatchTheStackApply) {
  const Frame audio{.module = "/lib/libdecord.so", .function = "AudioReader::Read"};
  const Frame video{.module = "/lib/libdecord.so", .function = "VideoReader::Next"};
  const Frame worker{.function = "_worker_loop", .file = "torch/utils/data/_utils/worker.py"};
  EXPECT_EQ(advice_ids_for(finding_with_stack(Cause::native_leak, {audio})), "decord-audio extract-frames");
  EXPECT_EQ(advice_ids_for(finding_with_stack(Cause::native_leak, {worker, video})),
            "decord-video recycle-data-workers");
  EXPECT_EQ(advice_ids_for(finding_with_stack(Cause::native_leak, {})), "native-call call-in-subprocess");
  EXPECT_EQ(advice_ids_for(finding_with_stack(Cause::python_retention, {audio})), "kept-objects");
}

TEST(AdviceTable, ConditionsChooseBetweenAdviceForOneCause) {
  EXPECT_EQ(advice_ids_for({.cause = Cause::native_leak}), "native-thread call-in-subprocess");
  EXPECT_EQ(advice_ids_for({.cause = Cause::unattributed}), "hidden-allocator");
  EXPECT_EQ(advice_ids_for({.cause = Cause::unattributed}, {.is_probed = false}), "use-the-probe");
  EXPECT_EQ(advice_ids_for({.cause = Cause::unattributed, .resource = "gpu0"_id}), "gpu-unseen");
  EXPECT_EQ(advice_ids_for({.cause = Cause::shared_memory}, {.dev_shm_grows = true}), "shared-files");
  EXPECT_EQ(advice_ids_for({.cause = Cause::gpu_retention}), "kept-gpu-tensors");
  EXPECT_EQ(advice_ids_for({.cause = Cause::gpu_retention, .framework = Source::jax}), "kept-jax-arrays");
  EXPECT_EQ(advice_ids_for({.cause = Cause::gpu_retention, .framework = Source::tensorflow}),
            "kept-tensorflow-tensors");
  EXPECT_EQ(advice_ids_for({.cause = Cause::gpu_retention, .generator = Frame()}), "kept-batches preprocess-on-cpu");
}

}  // namespace
}  // namespace oomcast::diagnose
