#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace oomcast {

enum class AdviceId : std::uint8_t {
  wrap_inside_launcher,  ///< Arguments: the launcher, and the command line that would watch the work.
  wrap_inside_script,    ///< Arguments: the launcher, and the line to put in the batch script.

  // For findings, with the library as their one argument, and for events.
  decord_audio,
  decord_video,
  ffmpeg_frames,
  onednn_cache,
  native_thread,
  native_call,
  autograd_graph,
  kept_arrays,
  kept_results,
  kept_objects,
  forked_lists,
  glibc_heap,
  shared_tensors,
  shared_files,
  unclosed_workers,
  unjoined_threads,
  use_the_probe,
  hidden_allocator,
  extract_frames,
  recycle_data_workers,
  recycle_pool_workers,
  call_in_subprocess,
  kept_batches,
  kept_gpu_tensors,
  kept_tensorflow_tensors,
  kept_jax_arrays,
  preprocess_on_cpu,
  expandable_segments,
  gpu_full,
  gpu_unseen,
  stray_context,
  memory_growth,
  gpu_workers,
  gpu_leak,
  gpu_neighbour,
  gpu_oversized,
  pinned_memory,
  shared_mappings,
};
template <>
inline constexpr auto names<AdviceId> = name_list(
    "wrap-inside-launcher", "wrap-inside-script", "decord-audio", "decord-video", "ffmpeg-frames", "onednn-cache",
    "native-thread", "native-call", "autograd-graph", "kept-arrays", "kept-results", "kept-objects", "forked-lists",
    "glibc-heap", "shared-tensors", "shared-files", "unclosed-workers", "unjoined-threads", "use-the-probe",
    "hidden-allocator", "extract-frames", "recycle-data-workers", "recycle-pool-workers", "call-in-subprocess",
    "kept-batches", "kept-gpu-tensors", "kept-tensorflow-tensors", "kept-jax-arrays", "preprocess-on-cpu",
    "expandable-segments", "gpu-full", "gpu-unseen", "stray-context", "memory-growth", "gpu-workers", "gpu-leak",
    "gpu-neighbour", "gpu-oversized", "pinned-memory", "shared-mappings");

/// What to do next, as data. `present` puts it into words.
struct Advice {
  AdviceId id{};
  std::vector<std::string> arguments;
};

}  // namespace oomcast
