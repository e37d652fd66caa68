#include "diagnose/frames.hpp"

#include <gtest/gtest.h>

namespace oomcast::diagnose {
namespace {

const std::string torch_file = "/env/lib/python3.12/site-packages/torch/nn/modules/module.py";
const std::string inductor_name = "cxq3lrvh5m2ajzk7wd4ybn6tfe2ugsoc5ipa7hk3mzr4vw6dyl2b.py";

/// The file that is blamed in a stack, outermost frame first. The probe's stacks and the hook's must agree on it.
std::string blamed_file(const std::vector<std::string>& files) {
  SiteCatalog catalog;
  std::vector<Frame> frames;
  std::vector<FrameId> innermost_first;
  for (const std::string& file : files) {
    frames.push_back({.function = "step", .file = file, .line = 1});
    innermost_first.insert(innermost_first.begin(), catalog.frames.id_of(frames.back()).value());
  }
  const Site site{Origin::heap, false, catalog.stacks.id_of({}).value(), catalog.stacks.id_of(innermost_first).value()};
  EXPECT_EQ(catalog.frames[locate(site, catalog).place.value()].file, user_frame(frames).file);
  return user_frame(frames).file;
}

TEST(Frames, GeneratedCodeAndOomcastGiveWayToTheUserAndToAPackage) {
  for (const std::string& file : std::vector<std::string>{
           "/tmp/torchinductor_ann/xq/" + inductor_name, "/scratch/cache/xq/" + inductor_name,
           "/tmp/__autograph_generated_filek3x_9a.py", "/tmp/tmp8f2k/_remote_module_non_scriptable.py",
           "/home/ann/.cache/vllm/torch_compile_cache/5e/rank_0/computation_graph.py", "<eval_with_key>.7", "<string>",
           "/usr/local/lib/oomcast/python/oomcast/_hook/reporter.py", "/opt/lib/oomcast/python/oomcast/lightning.py",
           "/env/lib/python3.12/site-packages/oomcast/_api.py"}) {
    EXPECT_EQ(blamed_file({"/home/ann/train.py", torch_file, file}), "/home/ann/train.py");
    EXPECT_EQ(blamed_file({torch_file, file}), torch_file);
  }
}

TEST(Frames, DownloadedCodeCountsAsAPackage) {
  for (const char* file : {"/data/hf/modules/transformers_modules/org/model/3f2a/modeling.py",
                           "/home/ann/.cache/torch/hub/org_repo_main/hubconf.py"}) {
    EXPECT_EQ(blamed_file({"/home/ann/train.py", torch_file, file}), "/home/ann/train.py");
    EXPECT_EQ(blamed_file({torch_file, file}), file);
  }
}

TEST(Frames, ACellAndAScriptInATemporaryFolderAreTheUsers) {
  for (const char* file : {"/tmp/ipykernel_412/3871204.py", "<ipython-input-3-9f2c>", "/tmp/train.py",
                           "/tmp/torchinductor_study/model.py", "/home/ann/oomcast/examples/leaky_loop.py"})
    EXPECT_EQ(blamed_file({"/home/ann/loop.py", torch_file, file, torch_file, "<eval_with_key>.7"}), file);
}

TEST(Frames, TheCommandOfPythonIsTheUsersUnlessItStartsAWorker) {
  EXPECT_EQ(blamed_file({"<string>", torch_file, "<eval_with_key>.7"}), "<string>");
  EXPECT_EQ(blamed_file({"<string>", "/env/lib/python3.12/multiprocessing/spawn.py", torch_file}), torch_file);
}

}  // namespace
}  // namespace oomcast::diagnose
