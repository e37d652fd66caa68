"""Jobs for PyTorch's CUDA build. The first argument names one. Sizes are in units of about an 80th of the card."""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import threading
import time
import traceback

import torch

MIB = 1 << 20
UNIT = int(os.environ["GPU_UNIT_BYTES"])


def block(units, device="cuda"):
    return torch.empty(int(units * UNIT), dtype=torch.uint8, device=device)


def show(**values):
    print(json.dumps(values), flush=True)


def train(steps, each_step=lambda step: None, pause=0.04, weights=10, activations=15):
    """Prints the step at which it ends, however it does."""
    optimizer = torch.optim.SGD([torch.ones(1, device="cuda", requires_grad=True)])
    _weights = block(weights)
    step = 0
    try:
        for step in range(steps):
            live = block(activations)
            each_step(step)
            time.sleep(pause)
            del live
            optimizer.step()
    finally:
        show(step=step)


def leak(steps=100, first=0, units=1, **options):
    outputs = []

    def each_step(step):
        if step >= first:
            outputs.append(block(units))

    train(steps, each_step, **options)


def kept_outputs(fraction="1", steps="100", first="0", early_peak="0"):
    torch.cuda.set_per_process_memory_fraction(float(fraction))
    block(int(early_peak))
    torch.cuda.empty_cache()
    leak(int(steps), int(first), pause=0.08)


def leak_with_gradients():
    """As under Transformers' Trainer, gradients are alive at the optimizer's step, and gone for a while after it."""
    optimizer = torch.optim.SGD([torch.ones(1, device="cuda", requires_grad=True)])
    outputs = []
    while len(outputs) < 30:
        gradients = block(10)
        outputs.append(block(1))
        optimizer.step()
        del gradients
        time.sleep(0.15)


def steady():
    train(30)
    _kept = block(3)
    time.sleep(1.5)
    show(**torch.cuda.memory_stats())


def filling_cache():
    train(40, lambda step: block(1 + step / 16))


def inference():
    outputs = []
    while len(outputs) < 150:
        outputs.append(block(0.25))
        block(5)
        time.sleep(0.03)
    show(has_compiler="torch._inductor" in sys.modules)
    # Freeing a tensor releases the GIL, so a snapshot can fall in the middle of the exit. Here several do.
    while outputs:
        outputs.pop()
        time.sleep(0.001)


class Slow(torch.nn.Module):
    """Most of a batch's time passes with its activations alive."""

    def forward(self, units):
        _activations = block(10)
        time.sleep(0.1)
        return block(units)


def evaluation(before="nothing", units="1", batches="45"):
    """Keeps each batch's output, and prints what the hook has sent and when it was hooked."""
    from oomcast._hook.wire import Link

    send, lines = Link.send, []
    Link.send = lambda link, packet: (lines.extend(packet), send(link, packet))[1]
    model, outputs, hooked = torch.nn.Sequential(Slow()), [], []
    _weights = block(5)
    if before == "training":
        train(20, weights=1, activations=60)
    if before == "compiling":
        torch.compile(torch.relu, backend="eager")
    lines.clear()
    for _ in torch.utils.data.DataLoader(range(int(batches))):
        outputs.append(model(float(units)))
        hooked.append(vars(torch.nn.Module)["_compiled_call_impl"] is not None)
    show(
        batches=max((line[1] for line in lines if line[0] == "batches"), default=0),
        levels=[line[4] for line in lines if line[0] == "device"],
        looped=("loop",) in lines,
        hooked=hooked,
    )


def never_started():
    import oomcast

    for _ in range(10):
        oomcast.step()
        oomcast.status()
        time.sleep(0.05)
    show(started=torch.cuda.is_initialized())


def too_large(units):
    _live = [block(2) for _ in range(10)]
    block(int(units))


def spike():
    """The last sample shows a small part of what is allocated when the error comes."""
    train(1000, lambda step: [block(4) for _ in range(100 if step == 30 else 1)], activations=1)


def make_holes(count):
    """Each is nearly one unit, in a segment that a small tensor keeps from being released."""
    segments = [block(1) for _ in range(count)]
    del segments
    pairs = [(block(1 - 2 * MIB / UNIT), block(2 * MIB / UNIT)) for _ in range(count)]
    return [pin for _, pin in pairs]


def fragmented():
    _pins = make_holes(50)
    block(40)


def fragmenting():
    block(400 * MIB / UNIT)
    # The first two go at once: a hole of a pin's own size would take the next pin.
    pins = [block(2 * MIB / UNIT) for _ in range(200)][2:]

    def each_step(step):
        """Moves one pin from the segment that they share to a new one, so what is allocated stays level."""
        size = 0.5 + step / 100
        block(size)
        pins[step] = (block(size - 2 * MIB / UNIT), block(2 * MIB / UNIT))[1]

    train(len(pins), each_step, weights=1, activations=1, pause=0.1)


def leak_beside_holes():
    _pins = make_holes(30)
    leak(units=1.1, pause=0.1, weights=2, activations=4)


def leak_into_a_hole():
    block(40)
    _pin = block(0.5)
    leak(pause=0.08, weights=1, activations=1)


def leak_beside_a_graph():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        block(30)[:8].zero_()
    graph.replay()
    leak(pause=0.1, weights=2, activations=4)


def leak_beside_the_pool():
    driver = ctypes.CDLL("libcuda.so.1")
    train(120, lambda _: driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(UNIT // 4)))


def find_batch_size():
    units = 320
    while True:
        try:
            _live = [block(4) for _ in range(units // 4)]
            return
        except torch.cuda.OutOfMemoryError as error:
            print(error)
            units //= 2


def caught(then):
    find_batch_size()
    torch.cuda.empty_cache()
    if then == "save and exit":
        time.sleep(2)
        block(0.01).cpu()
    if then.endswith("exit"):
        sys.exit(1)
    if then == "other error":
        raise KeyError("learning_rate")
    train(40)
    if then == "die":
        too_large(70)


def fallback():
    """Trains inside the handler of an error that it has printed, and then dies of something else."""
    try:
        block(100)
    except torch.cuda.OutOfMemoryError:
        traceback.print_exc()
        train(40)
        raise ValueError("bad label")  # noqa: B904


def raises_the_first_again():
    live = block(50)
    try:
        block(40)
    except torch.cuda.OutOfMemoryError:
        del live
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            block(200)
        raise


def in_backward():
    class Greedy(torch.autograd.Function):
        forward = staticmethod(lambda _, tensor: tensor.clone())
        backward = staticmethod(lambda _, gradient: too_large(70))

    Greedy.apply(torch.ones(1, device="cuda", requires_grad=True)).backward()


def spawned_rank():
    torch.multiprocessing.spawn(rank_that_fails)


def rank_that_fails(_rank):
    too_large(70)


def failing_threads():
    """Each failure takes a snapshot, since there is a private pool."""
    pool, original = torch.cuda.MemPool(), torch.__getattr__
    with torch.cuda.use_mem_pool(pool):
        _scalars = [torch.empty(1, device="cuda") for _ in range(15_000)]

    def fail():
        for _ in range(10):
            with contextlib.suppress(torch.cuda.OutOfMemoryError):
                block(100)

    threads = [threading.Thread(target=fail) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(1)
    show(is_as_before=torch.__getattr__ is original)


def compiled():
    @torch.compile(backend="eager")
    def function(tensor):
        torch.cuda.empty_cache()
        print("this breaks the graph")
        torch.cuda.set_per_process_memory_fraction(0.9)
        return 2 * tensor

    function(torch.ones(1, device="cuda"))
    show(**torch._dynamo.utils.counters["stats"])


def plan_search():
    """cuDNN tries plans whose workspaces do not fit, and PyTorch catches each error."""
    torch.backends.cudnn.benchmark = True
    layer = torch.nn.Conv2d(256, 256, 5, padding=2).cuda()
    images = torch.randn(32, 256, 64, 64, device="cuda", requires_grad=True)
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(700 * MIB / total)
    layer(images).sum().backward()
    show(ooms=torch.cuda.memory_stats()["num_ooms"])


def convolutions_with_nccl():
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    torch.distributed.init_process_group("nccl", device_id=torch.device("cuda", 0))
    layers = [torch.nn.Conv2d(64, 64, 3), torch.nn.Dropout(), torch.nn.Conv2d(64, 64, 3)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers).cuda())
    optimizer, losses = torch.optim.AdamW(model.parameters()), []
    for _ in range(100):
        loss = model(torch.randn(32, 64, 64, 64, device="cuda")).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    show(losses=losses)
    torch.distributed.destroy_process_group()


def python_pool():
    """A MemPool whose allocator is Python code, and so takes the GIL under the allocator's mutex, as vLLM's does."""
    torch.cuda.synchronize()
    driver = ctypes.CDLL("libcuda.so.1")

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
    def allocate(size, *_):
        time.sleep(0.05)
        address = ctypes.c_uint64()
        driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size))
        return address.value

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
    def free(*_):
        pass

    _before = block(1)
    time.sleep(0.5)
    allocator = torch._C._cuda_customAllocator(*(ctypes.cast(each, ctypes.c_void_p).value for each in (allocate, free)))
    pool = torch.cuda.MemPool(allocator)
    with torch.cuda.use_mem_pool(pool):
        _kept = [block(1) for _ in range(40)]
    time.sleep(1.5)
    os._exit(0)  # The pool must not call Python while that shuts down.


def pluggable():
    names = ("libsimulated_allocator.so", "simulated_allocate", "simulated_free")
    torch.cuda.change_current_allocator(torch.cuda.CUDAPluggableAllocator(*names))
    leak(steps=40, pause=0.1)


def asleep():
    """Gives the weights back to the driver behind PyTorch's back, and trains in their place."""
    weights = block(45)
    time.sleep(1)
    ctypes.CDLL("libcuda.so.1").cuMemFree_v2(ctypes.c_uint64(weights.data_ptr()))
    time.sleep(2.5)
    train(60, weights=35, activations=10)
    os._exit(0)


def reads_during_empty_cache():
    """Counts the hook's calls into the allocator while `empty_cache` has its mutex."""
    read, times = torch._C._cuda_memoryStats, []
    torch._C._cuda_memoryStats = lambda index: (times.append(time.monotonic()), read(index))[1]
    _kept = block(1)
    block(2)
    time.sleep(0.5)
    start = time.monotonic()
    torch.cuda.empty_cache()
    end = time.monotonic()
    time.sleep(0.5)
    # A reading may have begun just before the call.
    show(during=sum(start + 0.3 < each < end - 0.01 for each in times), after=sum(each > end for each in times))


def history_switches():
    """Leaks for a while, stays level until the hook has switched the history off, and says how it was switched."""
    switch, calls = torch._C._cuda_record_memory_history, []

    def note(*arguments):
        calls.append([threading.get_ident(), *arguments[:2]])
        switch(*arguments)

    torch._C._cuda_record_memory_history = note
    outputs = []

    def each_step(step):
        if step < 30:
            outputs.append(block(1))
        if step > 30 and len(calls) == 3:
            raise SystemExit

    try:
        train(2000, each_step)
    finally:
        show(calls=calls, main=threading.get_ident(), enabled=torch._C._cuda_isHistoryEnabled())


def own_history(stacks, first):
    """Keeps a history of its own from step `first` on, and says what that holds and who took snapshots."""
    take, snapshots, outputs = torch._C._cuda_memorySnapshot, [], []
    torch._C._cuda_memorySnapshot = lambda options: (snapshots.append(options), take(options))[1]

    def each_step(step):
        if step == int(first):
            torch.cuda.memory._record_memory_history(stacks=stacks)
            snapshots.clear()
        with torch.profiler.record_function("each step"):
            outputs.append(block(1))

    train(50, each_step, pause=0.1)
    taken = list(snapshots)
    snapshot = torch.cuda.memory._snapshot() if stacks == "python" else {}
    allocations = sum(event["action"] == "alloc" for event in snapshot.get("device_traces", [[]])[0])
    notes = sum(each["name"] == "each step" for each in snapshot.get("external_annotations", []))
    torch.cuda.memory._record_memory_history(None)
    show(snapshots=taken, allocations=allocations, annotations=notes)


def many_blocks():
    take, snapshots = torch._C._cuda_memorySnapshot, []
    torch._C._cuda_memorySnapshot = lambda options: (snapshots.append(options), take(options))[1]
    _scalars = [torch.empty(1, device="cuda") for _ in range(100_000)]
    leak(steps=40, pause=0.1)
    show(snapshots=len(snapshots))


def pinned():
    outputs = []
    for _ in range(120):
        outputs.append(torch.empty(8 * MIB, dtype=torch.uint8, pin_memory=True))
        time.sleep(0.04)


def under_lightning():
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Linear(64, UNIT // 4 // 4096)
            for _ in range(8):
                self.layers = torch.nn.Sequential(self.layers)
            self.outputs = []

        def training_step(self, batch):
            self.outputs.append(self.layers(batch.new_zeros(4096, 64)).detach())
            time.sleep(0.1)
            return self.layers(batch).sum()

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(max_epochs=1, accelerator="gpu", devices=1, **quiet)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.zeros(50, 64)))


def zero_3():
    """DeepSpeed's ZeRO-3 gives the optimizer one share of the parameters at a time, and empties the other groups."""
    shares = [(group, torch.ones(1, device="cuda", requires_grad=True)) for group in (0, 1, 1)]
    optimizer = torch.optim.AdamW([{"params": []}, {"params": []}])
    for _ in range(100):
        for group, share in shares:
            optimizer.param_groups[group]["params"] = [share]
            optimizer.step()
            optimizer.param_groups[group]["params"] = []


def two_optimizers():
    optimizers = [torch.optim.SGD([torch.ones(1, device="cuda", requires_grad=True)]) for _ in range(2)]
    for optimizer in 25 * optimizers:
        optimizer.step()


def on_two_cards():
    _steady = block(20, "cuda:0")
    outputs = []
    train(40, lambda _: outputs.append(block(1, "cuda:1")), pause=0.1)


def stray_context():
    torch.cuda.mem_get_info(0)
    _weights = block(5, "cuda:1")
    time.sleep(3)


def forked_rank():
    if os.fork() == 0:
        _weights = block(5)
        time.sleep(1)
        os._exit(0)
    show(pid=os.wait()[0])


def retry_in_new_process():
    subprocess.run([sys.executable, __file__, "too_large", "70"], check=False)
    subprocess.run([sys.executable, __file__, "steady"], check=True)


def changed_version():
    del torch._C._cuda_memoryStats
    train(30)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
