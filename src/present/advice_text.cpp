#include "present/advice_text.hpp"

#include <fmt/format.h>

#include <string_view>

#include "present/advice_chinese.hpp"

namespace oomcast::present {
namespace {

/// `{0}` and `{1}` are the arguments.
std::string_view wording_of(AdviceId id) {
  switch (id) {
    case AdviceId::wrap_inside_launcher:
      return "{0} only hands the work elsewhere, and oomcast cannot see its memory from here. Start oomcast where the "
             "work runs:\n  {1}";
    case AdviceId::wrap_inside_script:
      return "{0} only hands the work elsewhere, and oomcast cannot see its memory from here. Start oomcast in the "
             "batch script:\n  {1}";
    case AdviceId::decord_audio:
      return "decord 0.6.0 never frees the audio that an AudioReader decodes. Build decord from source, or read the "
             "audio with another library.";
    case AdviceId::decord_video:
      return "decord's VideoReader can queue decoded frames without bound. Call seek(0) after each read, and delete a "
             "reader when you are done with it.";
    case AdviceId::ffmpeg_frames:
      return "{0} does not give back buffers that it took from FFmpeg. Close every reader that you open. In its "
             "source, each frame needs av_frame_free, and each packet av_packet_unref.";
    case AdviceId::onednn_cache:
      return "oneDNN keeps a kernel for each input shape that it meets. Pad inputs to a few shapes, or set "
             "ONEDNN_PRIMITIVE_CACHE_CAPACITY and LRU_CACHE_CAPACITY to a small number.";
    case AdviceId::native_thread:
      return "{0} allocates memory and does not free it, with no Python on the stack. If it is a thread that fills a "
             "queue, bound the queue or read from it faster.";
    case AdviceId::native_call:
      return "{0} allocates memory in this call and does not free it. Close or release what the call returns, and do "
             "not keep it. If that does not help, the leak is the library's: try its latest version.";
    case AdviceId::autograd_graph:
      return "Tensors from this line are kept, perhaps by a running total or a list of losses, which holds their whole "
             "autograd graph. Keep loss.item() instead, empty such lists each epoch, and validate under "
             "torch.no_grad().";
    case AdviceId::kept_arrays:
      return "Arrays from this line are kept. Look for a list or cache that is never emptied, and copy() small slices, "
             "since a slice keeps its whole array.";
    case AdviceId::kept_results:
      return "Results that come back from worker processes are kept, or are not taken as fast as they come. Use each "
             "result and let it go, and do not keep its future.";
    case AdviceId::kept_objects:
      return "Objects from this line are kept. Look for a list, dict or cache that is never emptied: clear it each "
             "epoch, or bound it with deque(maxlen=...) or lru_cache(maxsize=...).";
    case AdviceId::forked_lists:
      return "Forked workers copy each page on which they touch a Python object, even to read it. Keep large lists and "
             "dicts of the data set in NumPy arrays, tensors or Arrow tables, and call gc.freeze() before forking.";
    case AdviceId::glibc_heap:
      return "The heap grows while the blocks in it do not: glibc cannot reuse or return the holes. Try "
             "MALLOC_MMAP_THRESHOLD_=65536, MALLOC_ARENA_MAX=2 if there are many threads, malloc_trim(0) now and then, "
             "or start oomcast with jemalloc in LD_PRELOAD.";
    case AdviceId::shared_tensors:
      return "Tensors from DataLoader workers live in shared memory for as long as they are kept. Keep a clone() of "
             "what you need, and let the batch go.";
    case AdviceId::shared_files:
      return "Shared memory is made and not removed. Look at what piles up in /dev/shm, and close() and unlink() each "
             "segment or file after its last use.";
    case AdviceId::unclosed_workers:
      return "Processes are started and never end. Close and join each pool, wait for each subprocess, and make each "
             "DataLoader once, not once per epoch or trial.";
    case AdviceId::unjoined_threads:
      return "Threads are started and never end, and each keeps what it holds. Stop and join them; a prefetch thread "
             "blocks for ever if its iterator is dropped early.";
    case AdviceId::use_the_probe:
      return "The process that grows has no probe, which is what names the line and the library. Start it with "
             "`oomcast run`, without --no-probe, and inside any sandbox or static launcher. The probe cannot go into "
             "static, setuid, musl or 32-bit programs.";
    case AdviceId::hidden_allocator:
      return "No one place accounts for this. It may be many small ones, a driver or allocator that bypasses malloc, "
             "or old memory that is only now written to. If the job uses Arrow, run it with "
             "ARROW_DEFAULT_MEMORY_POOL=system.";
    case AdviceId::extract_frames:
      return "Meanwhile, extract the frames and audio beforehand, and train from those files.";
    case AdviceId::recycle_data_workers:
      return "Meanwhile, set persistent_workers=False and shorten the epochs, so that new workers start afresh.";
    case AdviceId::recycle_pool_workers:
      return "Meanwhile, replace the workers now and then, for example with Pool(maxtasksperchild=100).";
    case AdviceId::call_in_subprocess: return "Meanwhile, do this work in a process that you replace now and then.";
    case AdviceId::kept_batches:
      return "The input pipeline keeps what it has handed on. In the generator and what it calls, look for a list or "
             "cache that gets every batch, and make the Dataset once, not in each epoch. A smaller batch only delays "
             "the end.";
    case AdviceId::kept_gpu_tensors:
      return "GPU tensors are kept from step to step, often by a running total or a list of losses or outputs, which "
             "holds their autograd graph too. Keep loss.item() or output.detach().cpu(), and validate under "
             "torch.no_grad(). torch.cuda.empty_cache() cannot free them.";
    case AdviceId::kept_tensorflow_tensors:
      return "GPU tensors are kept from step to step. Keep tensor.numpy() instead, build models and tf.functions "
             "outside the loop, and call keras.backend.clear_session() between models.";
    case AdviceId::kept_jax_arrays:
      return "Device arrays are kept from step to step. Keep float(loss) or jax.device_get(array) instead, and apply "
             "jax.jit outside the loop. jax.live_arrays() lists what is alive.";
    case AdviceId::preprocess_on_cpu:
      return "Do the preprocessing on the CPU and move only the finished batch, with a small fixed prefetch: "
             "prefetch(2) in tf.data, prefetch_factor=2 in a DataLoader.";
    case AdviceId::expandable_segments:
      return "PyTorch's cache is in pieces that it can neither use nor return, which tensors of varying size bring "
             "about. Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad inputs to a few shapes.";
    case AdviceId::gpu_full:
      return "The job needs more GPU memory than it can have. Use a smaller batch, mixed precision or gradient "
             "checkpointing. If its memory was growing, fix that first.";
    case AdviceId::gpu_leak: return "Fix the leak. A smaller batch or a larger card only delays the failure.";
    case AdviceId::gpu_neighbour:
      return "Other processes hold much of the card; nvidia-smi lists them. End what an earlier run left behind, or "
             "choose a free GPU with CUDA_VISIBLE_DEVICES.";
    case AdviceId::gpu_oversized:
      return "This one request is larger than the card, so freeing memory cannot help. Check the shapes at the failing "
             "line, or work in chunks.";
    case AdviceId::pinned_memory:
      return "This is pinned host memory, which CUDA uses for copies to and from the GPU. Do not keep tensors from "
             "pin_memory(), from a DataLoader with pin_memory=True, or from to(\"cpu\", non_blocking=True). Keep a "
             "clone() of what you need.";
    case AdviceId::shared_mappings:
      return "This shared memory has no file in /dev/shm. It may be pinned memory for a GPU, a memfd or an anonymous "
             "mmap. Look for pinned tensors or mappings that are kept, and release each after its last use.";
    case AdviceId::gpu_unseen:
      return "No framework's allocator accounts for this. If the job uses PyTorch, TensorFlow or JAX, start it with "
             "`oomcast run`. If it was, look at libraries that allocate by themselves: NCCL groups, decoders, CuPy or "
             "TensorRT objects that are made again and again.";
    case AdviceId::stray_context:
      return "Call torch.cuda.set_device(local_rank) before any other use of CUDA, and give torch.load a map_location.";
    case AdviceId::memory_growth:
      return "TensorFlow and JAX take memory on every GPU that they see. Hide the others with CUDA_VISIBLE_DEVICES, or "
             "turn on memory growth: TF_FORCE_GPU_ALLOW_GROWTH=true, XLA_PYTHON_CLIENT_PREALLOCATE=false.";
    case AdviceId::gpu_workers:
      return "Each worker that touches CUDA holds a context until it ends. Keep CUDA out of data loading, make each "
             "DataLoader once, and delete one that has persistent_workers=True when you are done with it.";
  }
  return {};
}

}  // namespace

std::string describe(const Advice& advice, Tongue tongue) {
  const auto argument = [&](std::size_t i) {
    const bool is_given = i < advice.arguments.size() && !advice.arguments[i].empty();
    return is_given ? advice.arguments[i] : tongue.say("Native code", "原生代码");
  };
  const auto wording = tongue.language == Language::zh ? chinese_wording_of : wording_of;
  return fmt::format(fmt::runtime(wording(advice.id)), argument(0), argument(1));
}

}  // namespace oomcast::present
