#include "diagnose/advice_rules.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace oomcast::diagnose {
namespace {

using namespace std::string_view_literals;

/// By the start of the file's name: PyTorch, NumPy, Pillow, Arrow, pandas, TensorFlow's eager tensors.
constexpr std::array object_libraries{"libc10"sv,   "libtorch"sv,  "_multiarray_umath"sv, "_imaging"sv,
                                      "libarrow"sv, "hashtable"sv, "_pywrap_tfe"sv};

/// Parts of the names of one frame. An empty part fits any.
struct Clue {
  std::string_view path;  ///< Of the library or the Python file.
  std::string_view function;
};

constexpr Clue input_pipeline{"tensorflow/python/data/ops"};

struct CauseRule {
  Clue clue;
  Cause cause;
};

constexpr std::array cause_rules{
    CauseRule{{"", "dnnl::impl::"}, Cause::native_leak},
    CauseRule{{"", "tensorflow::Tensor::Tensor"}, Cause::python_retention},
};

enum class When : std::uint8_t {
  always,
  without_probe,
  without_python,
  in_dev_shm,
  on_gpu,
  with_generator,
  in_tensorflow,
  in_jax
};

struct AdviceRule {
  Cause cause;
  Clue clue;
  AdviceId advice;
  When when = When::always;
};

/// In each table, the first row that fits applies.
constexpr std::array remedies{
    AdviceRule{Cause::native_leak, {"libdecord", "Audio"}, AdviceId::decord_audio},
    AdviceRule{Cause::native_leak, {"decord/audio_reader.py"}, AdviceId::decord_audio},
    AdviceRule{Cause::native_leak, {"libdecord"}, AdviceId::decord_video},
    AdviceRule{Cause::native_leak, {"libavutil"}, AdviceId::ffmpeg_frames},
    AdviceRule{Cause::native_leak, {"", "dnnl::impl::"}, AdviceId::onednn_cache},
    AdviceRule{Cause::native_leak, {}, AdviceId::native_thread, When::without_python},
    AdviceRule{Cause::native_leak, {}, AdviceId::native_call},
    AdviceRule{Cause::python_retention, input_pipeline, AdviceId::kept_batches},
    AdviceRule{Cause::python_retention, {"libtorch"}, AdviceId::autograd_graph},
    AdviceRule{Cause::python_retention, {"_multiarray_umath"}, AdviceId::kept_arrays},
    AdviceRule{Cause::python_retention, {"multiprocessing/connection.py", "recv"}, AdviceId::kept_results},
    AdviceRule{Cause::python_retention, {}, AdviceId::kept_objects},
    AdviceRule{Cause::copy_on_write, {}, AdviceId::forked_lists},
    AdviceRule{Cause::fragmentation, {}, AdviceId::glibc_heap},
    AdviceRule{Cause::shared_memory, {"libcuda"}, AdviceId::pinned_memory},
    AdviceRule{Cause::shared_memory, {"libtorch"}, AdviceId::shared_tensors, When::in_dev_shm},
    AdviceRule{Cause::shared_memory, {}, AdviceId::shared_files, When::in_dev_shm},
    AdviceRule{Cause::shared_memory, {}, AdviceId::shared_mappings},
    AdviceRule{Cause::process_pileup, {}, AdviceId::gpu_workers, When::on_gpu},
    AdviceRule{Cause::process_pileup, {}, AdviceId::unclosed_workers},
    AdviceRule{Cause::thread_pileup, {}, AdviceId::unjoined_threads},
    AdviceRule{Cause::gpu_retention, {}, AdviceId::kept_batches, When::with_generator},
    AdviceRule{Cause::gpu_retention, {}, AdviceId::kept_tensorflow_tensors, When::in_tensorflow},
    AdviceRule{Cause::gpu_retention, {}, AdviceId::kept_jax_arrays, When::in_jax},
    AdviceRule{Cause::gpu_retention, {}, AdviceId::kept_gpu_tensors},
    AdviceRule{Cause::gpu_fragmentation, {}, AdviceId::expandable_segments},
    AdviceRule{Cause::unattributed, {}, AdviceId::gpu_unseen, When::on_gpu},
    AdviceRule{Cause::unattributed, {}, AdviceId::use_the_probe, When::without_probe},
    AdviceRule{Cause::unattributed, {}, AdviceId::hidden_allocator},
};

constexpr std::array stop_gaps{
    AdviceRule{Cause::native_leak, {"torch/utils/data", "_worker_loop"}, AdviceId::recycle_data_workers},
    AdviceRule{Cause::native_leak, {"multiprocessing/process.py", "_bootstrap"}, AdviceId::recycle_pool_workers},
    AdviceRule{Cause::native_leak, {"libdecord"}, AdviceId::extract_frames},
    AdviceRule{Cause::native_leak, {"libav"}, AdviceId::extract_frames},
    AdviceRule{Cause::native_leak, {}, AdviceId::call_in_subprocess},
    AdviceRule{Cause::copy_on_write, {}, AdviceId::recycle_data_workers},
    AdviceRule{Cause::gpu_retention, {}, AdviceId::preprocess_on_cpu, When::with_generator},
    AdviceRule{Cause::gpu_retention, {"torch/utils/data"}, AdviceId::preprocess_on_cpu},
};

bool shows(const Finding& finding, Clue clue) {
  if (clue.path.empty() && clue.function.empty()) return true;
  return !finding.stacks.empty() && std::ranges::any_of(finding.stacks.front().frames, [&](const Frame& frame) {
    return (frame.is_native() ? frame.module : frame.file).find(clue.path) != std::string::npos &&
           frame.function.find(clue.function) != std::string::npos;
  });
}

bool holds(When condition, const Finding& finding, Circumstances circumstances) {
  switch (condition) {
    case When::always: return true;
    case When::without_probe: return !circumstances.is_probed;
    case When::in_dev_shm: return circumstances.dev_shm_grows;
    case When::without_python: return !finding.place;
    case When::on_gpu: return finding.resource != host_memory;
    case When::with_generator: return finding.generator.has_value();
    case When::in_tensorflow: return finding.framework == Source::tensorflow;
    case When::in_jax: return finding.framework == Source::jax;
  }
  return false;
}

std::optional<AdviceId> look_up(std::span<const AdviceRule> rules, const Finding& finding,
                                Circumstances circumstances) {
  const auto found = std::ranges::find_if(rules, [&](const AdviceRule& rule) {
    return rule.cause == finding.cause && holds(rule.when, finding, circumstances) && shows(finding, rule.clue);
  });
  return found != rules.end() ? std::optional(found->advice) : std::nullopt;
}

}  // namespace

bool serves_python_objects(std::string_view library) {
  return std::ranges::any_of(object_libraries, [&](std::string_view start) { return library.starts_with(start); });
}

bool runs_in_input_pipeline(const Finding& finding) { return shows(finding, input_pipeline); }

void refine_cause(Finding& finding) {
  if (finding.cause != Cause::native_leak && finding.cause != Cause::python_retention) return;
  const auto* const rule =
      std::ranges::find_if(cause_rules, [&](const CauseRule& each) { return shows(finding, each.clue); });
  if (rule != cause_rules.end()) finding.cause = rule->cause;
}

std::vector<Advice> advice_for(const Finding& finding, Circumstances circumstances) {
  std::vector<Advice> advice;
  for (const auto id : {look_up(remedies, finding, circumstances), look_up(stop_gaps, finding, circumstances)}) {
    if (id) advice.push_back({*id, {finding.library}});
  }
  return advice;
}

}  // namespace oomcast::diagnose
