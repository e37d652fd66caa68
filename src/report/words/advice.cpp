#include "report/words/advice.hpp"

#include <fmt/format.h>

#include <string_view>

namespace oomcast::report {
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

std::string describe(const Advice& advice, Translator translator) {
  const auto argument = [&](std::size_t i) {
    const bool is_given = i < advice.arguments.size() && !advice.arguments[i].empty();
    return is_given ? advice.arguments[i] : translator.say("Native code", "原生代码");
  };
  const auto wording = translator.language == Language::zh ? chinese_wording_of : wording_of;
  return fmt::format(fmt::runtime(wording(advice.id)), argument(0), argument(1));
}

std::string_view chinese_wording_of(AdviceId id) {
  switch (id) {
    case AdviceId::wrap_inside_launcher:
      return "{0} 只是把任务转交到别处，oomcast 在这里看不到它的内存。请在任务实际运行的地方启动 oomcast：\n  {1}";
    case AdviceId::wrap_inside_script:
      return "{0} 只是把任务转交到别处，oomcast 在这里看不到它的内存。请在批处理脚本中启动 oomcast：\n  {1}";
    case AdviceId::decord_audio:
      return "decord 0.6.0 不会释放 AudioReader 解码出的音频。请从源码编译 decord，或改用其他库读取音频。";
    case AdviceId::decord_video:
      return "decord 的 VideoReader 可能无限积压已解码的帧。每次读取后调用 seek(0)，用完后删除 reader。";
    case AdviceId::ffmpeg_frames:
      return "{0} 没有归还从 FFmpeg 取得的缓冲区。请关闭每个打开的 reader。在其源码中，每一帧都需要 av_frame_free，"
             "每个 packet 都需要 av_packet_unref。";
    case AdviceId::onednn_cache:
      return "oneDNN 会为遇到的每种输入形状缓存一个原语。请把输入填充到少数几种形状，或调小 "
             "ONEDNN_PRIMITIVE_CACHE_CAPACITY 和 LRU_CACHE_CAPACITY。";
    case AdviceId::native_thread:
      return "{0} 分配内存后没有释放，且调用栈上没有 Python 代码。如果是某个线程在填充队列，请限制队列长度或加快消"
             "费。";
    case AdviceId::native_call:
      return "{0} 在这次调用中分配内存后没有释放。请关闭或释放调用返回的对象，不要保留它。如果无效，说明是库本身泄"
             "漏，请尝试其最新版本。";
    case AdviceId::autograd_graph:
      return "这一行产生的张量被保留了，可能是因为累加 loss 或把 loss 存入列表，整个计算图也随之保留。请改存 "
             "loss.item()，每个 epoch 清空这类列表，并在 torch.no_grad() 下做验证。";
    case AdviceId::kept_arrays:
      return "这一行产生的数组被保留了。请查找从不清空的列表或缓存；切片会保留整个数组，所以小切片要先 copy()。";
    case AdviceId::kept_results:
      return "工作进程返回的结果被保留了，或者取走的速度跟不上。每个结果用完即弃，也不要保留它的 future。";
    case AdviceId::kept_objects:
      return "这一行产生的对象被保留了。请查找从不清空的列表、字典或缓存：每个 epoch 清空一次，或用 "
             "deque(maxlen=...)、lru_cache(maxsize=...) 限制大小。";
    case AdviceId::forked_lists:
      return "fork 出的工作进程只要访问 Python 对象，即使只是读取，也会复制所在的内存页。请把数据集中的大列表和大"
             "字典改存为 NumPy 数组、张量或 Arrow 表，并在 fork 之前调用 gc.freeze()。";
    case AdviceId::glibc_heap:
      return "堆在增长，其中在用的内存块却没有增加：glibc 无法复用或归还这些空洞。可尝试 "
             "MALLOC_MMAP_THRESHOLD_=65536，线程较多时设置 MALLOC_ARENA_MAX=2，定期调用 malloc_trim(0)，或在 "
             "LD_PRELOAD 中加入 jemalloc 后启动 oomcast。";
    case AdviceId::shared_tensors:
      return "DataLoader 工作进程产生的张量只要被保留，就一直占用共享内存。请对需要的部分调用 clone()，然后释放整"
             "个 batch。";
    case AdviceId::shared_files:
      return "共享内存创建后没有删除。请查看 /dev/shm 中堆积了什么，并在最后一次使用后对每个内存段或文件调用 "
             "close() 和 unlink()。";
    case AdviceId::unclosed_workers:
      return "进程不断启动却从不结束。请对每个进程池调用 close 和 join，等待每个子进程结束；DataLoader 只创建一次，"
             "不要每个 epoch 或每次试验都重建。";
    case AdviceId::unjoined_threads:
      return "线程不断启动却从不结束，各自占着内存。请停止并 join 这些线程；迭代器被提前丢弃时，预取线程会永远阻塞。";
    case AdviceId::use_the_probe:
      return "内存增长的进程中没有探针，因此无法定位到代码行和库。请用 `oomcast run` 启动它，不要加 --no-probe，"
             "并把 oomcast 放在沙箱或静态链接的启动器之内。静态链接、setuid、musl 和 32 位程序无法探测。";
    case AdviceId::hidden_allocator:
      return "没有哪一处能单独解释这些增长。可能是许多小处累加，可能是绕过 malloc 的驱动或分配器，也可能是早先分配"
             "的内存现在才被写入。如果任务使用 Arrow，请设置 ARROW_DEFAULT_MEMORY_POOL=system。";
    case AdviceId::extract_frames: return "临时办法：预先提取视频帧和音频，用这些文件训练。";
    case AdviceId::recycle_data_workers:
      return "临时办法：设置 persistent_workers=False 并缩短 epoch，让工作进程定期重建。";
    case AdviceId::recycle_pool_workers: return "临时办法：定期更换工作进程，例如使用 Pool(maxtasksperchild=100)。";
    case AdviceId::call_in_subprocess: return "临时办法：把这部分工作放到一个定期重启的子进程中。";
    case AdviceId::kept_batches:
      return "输入管道保留了已经送出的数据。请在生成器及其调用的代码中查找存放每个 batch 的列表或缓存；Dataset 只"
             "创建一次，不要每个 epoch 重建。减小 batch 只能推迟耗尽。";
    case AdviceId::kept_gpu_tensors:
      return "GPU 张量被跨步保留，常见原因是累加 loss，或把 loss、输出存入列表，计算图也随之保留。请改存 "
             "loss.item() 或 output.detach().cpu()，并在 torch.no_grad() 下做验证。torch.cuda.empty_cache() 无法释"
             "放它们。";
    case AdviceId::kept_tensorflow_tensors:
      return "GPU 张量被跨步保留。请改存 tensor.numpy()，在循环之外构建模型和 tf.function，并在更换模型时调用 "
             "keras.backend.clear_session()。";
    case AdviceId::kept_jax_arrays:
      return "设备数组被跨步保留。请改存 float(loss) 或 jax.device_get(array)，并在循环之外使用 jax.jit。"
             "jax.live_arrays() 可以列出仍然存活的数组。";
    case AdviceId::preprocess_on_cpu:
      return "请在 CPU 上做预处理，只把处理好的 batch 送到 GPU，并使用较小的固定预取量：tf.data 用 prefetch(2)，"
             "DataLoader 用 prefetch_factor=2。";
    case AdviceId::expandable_segments:
      return "PyTorch 的缓存已碎片化，既不能使用也不能归还，这是张量大小不一造成的。请设置 "
             "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True，或把输入填充到少数几种形状。";
    case AdviceId::gpu_full:
      return "任务所需的显存超过了可用的显存。请减小 "
             "batch，或使用混合精度、梯度检查点。如果显存此前一直在增长，请先解决增长。";
    case AdviceId::gpu_leak: return "请修复泄漏。减小 batch 或换用更大的显卡只能推迟耗尽。";
    case AdviceId::gpu_neighbour:
      return "其他进程占用了这张卡的大量显存，可用 nvidia-smi 查看。请结束之前运行残留的进程，或用 "
             "CUDA_VISIBLE_DEVICES 选择空闲的 GPU。";
    case AdviceId::gpu_oversized:
      return "这一次申请就超过了整张卡的显存，释放显存无济于事。请检查出错那一行的张量形状，或分块计算。";
    case AdviceId::pinned_memory:
      return "这是 CUDA 用来与 GPU 互相拷贝的锁页内存。请不要保留来自 pin_memory()、设置了 pin_memory=True 的 "
             "DataLoader 或 to(\"cpu\", non_blocking=True) 的张量；需要的数据请 clone() 后再保存。";
    case AdviceId::shared_mappings:
      return "这些共享内存在 /dev/shm 中没有对应的文件，可能是 GPU 用的锁页内存、memfd 或匿名 mmap。请查找被保留的"
             "锁页张量或映射，用完后及时释放。";
    case AdviceId::gpu_unseen:
      return "这些增长不属于任何框架的分配器。如果任务使用 PyTorch、TensorFlow 或 JAX，请用 `oomcast run` 启动。如"
             "果已经如此，请检查自行分配显存的库：反复创建的 NCCL 通信组、解码器、CuPy 或 TensorRT 对象。";
    case AdviceId::stray_context:
      return "请在任何 CUDA 操作之前调用 torch.cuda.set_device(local_rank)，并给 torch.load 传入 map_location。";
    case AdviceId::memory_growth:
      return "TensorFlow 和 JAX 会在所有可见的 GPU 上占用显存。请用 CUDA_VISIBLE_DEVICES 隐藏其他 GPU，或改为按需"
             "分配：TF_FORCE_GPU_ALLOW_GROWTH=true、XLA_PYTHON_CLIENT_PREALLOCATE=false。";
    case AdviceId::gpu_workers:
      return "每个用到 CUDA 的工作进程都会占用一个上下文，直到进程结束。请不要在数据加载中使用 CUDA；DataLoader 只"
             "创建一次；设置了 persistent_workers=True 的，用完后要删除。";
  }
  return {};
}

}  // namespace oomcast::report
