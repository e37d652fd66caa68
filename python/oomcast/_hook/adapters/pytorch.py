"""PyTorch: optimizer steps, the counters of the caching allocator, and its figures when an allocation fails.

PyTorch's functions that read the counters wait for the allocator's mutex while they hold the GIL. So nothing is read
while `empty_cache` has that mutex, which would stall every Python thread. Nothing is read either once the job has a
custom allocator. Such an allocator is called under the mutex and may wait for the GIL, which would be a deadlock.
"""

from __future__ import annotations

import _thread
import gc
import os
import re
import sys
import time
from typing import TYPE_CHECKING, Any

from oomcast._hook import steps
from oomcast._hook.adapters.pytorch_batches import Batches
from oomcast._hook.adapters.pytorch_history import History
from oomcast._hook.adapters.pytorch_snapshots import Snapshots, idle_in_private_pools, site_lines
from oomcast._hook.dynamo import is_compiling, untraced
from oomcast._hook.guard import guarded
from oomcast._hook.levels import Allocator, Device, Failure, identity_of
from oomcast._hook.patch import observe_calls
from oomcast._hook.reporter import reporter

if TYPE_CHECKING:
    from collections.abc import Callable

    from oomcast._hook.adapters.pytorch_snapshots import Result, Segments
    from oomcast._hook.wire import Line

# A rank sees all of a node's GPUs but uses one, so the unused GPUs are read only this often.
SCAN_PERIOD_S = 1
# Private pools change only when a graph is captured or dropped, and take a snapshot to measure.
POOL_SCAN_PERIOD_S = 30
# Bounds the set of optimizers that is kept for one step.
MOST_OPTIMIZERS = 10_000

# The allocator's own error, CUDA's error, and the assertion that fails on MIG and Jetson while PyTorch builds its
# message.
OUT_OF_MEMORY = r"(CUDA|HIP)( error:)? out of memory|Allocation on device|NVML_SUCCESS == r .*CachingAllocator"


class CachingAllocator(Allocator):
    name = "pytorch"
    title = "PyTorch"

    def __init__(self, torch: Any) -> None:
        super().__init__()
        self._torch = torch
        self._batches = Batches(torch)
        self._history = History(torch)
        self._snapshots = Snapshots(torch)
        self._totals: dict[int, int] = {}
        self._fractions: dict[int, float] = {}
        self._blocks: dict[int, int] = {}
        self._threads_in_empty_cache: set[int] = set()
        self._has_private_pools = False
        self._next_scan = self._next_pool_scan = 0.0
        self._failed_at = float("-inf")

    def attach(self) -> None:
        native, cuda = self._torch._C, self._torch.cuda
        pool_class = getattr(cuda, "MemPool", None)
        # Before PyTorch 2.6 the fraction can be set, but not read.
        observe_calls(
            native, "_cuda_setMemoryFraction", lambda fraction, index: self._fractions.update({index: fraction})
        )
        observe_calls(native, "_cuda_customAllocator", self._note_custom_allocator)
        observe_calls(cuda.CUDAGraph, "capture_end", self._note_private_pool)
        if pool_class is not None:
            observe_calls(pool_class, "__init__", self._note_private_pool)
        for name in ("_cuda_emptyCache", "_accelerator_emptyCache"):
            observe_calls(
                native,
                name,
                before=lambda *_: self._threads_in_empty_cache.add(_thread.get_ident()),
                after=lambda: self._threads_in_empty_cache.discard(_thread.get_ident()),
            )
        self._history.attach()
        self._batches.attach()
        if cuda.is_initialized():
            # `oomcast.start()` was called late. Any existing pool may have a custom allocator, and does not show it.
            self._has_private_pools = True
            if pool_class is not None and any(type(each) is pool_class for each in gc.get_referrers(pool_class)):
                self._note_custom_allocator()
        # PyTorch calls this when the job starts CUDA, in this process or in one that is forked from it before then.
        cuda._lazy_call(self._start)

    @guarded
    def _start(self) -> None:
        backend = getattr(self._torch.cuda, "get_allocator_backend", lambda: "native")()
        if backend != "native":
            self.mark_unreadable(f"the job uses the {backend} allocator")
        if self.is_readable:
            self._torch._C._cuda_attach_out_of_memory_observer(self._observe_failure)
        reporter.start_polling()

    def _note_private_pool(self, _: object, *arguments: object, **keywords: object) -> None:
        self._has_private_pools = True
        self._next_pool_scan = 0.0
        custom = getattr(self._torch._C, "_cuda_CUDAAllocator", ())
        if any(isinstance(each, custom) for each in (*arguments, *keywords.values())):
            self._note_custom_allocator()

    def _note_custom_allocator(self, *_: object) -> None:
        self.mark_unreadable("the job uses a pluggable allocator")
        self._history.stop()
        # A report waits for any reading in progress, so no reading is in progress when this returns.
        reporter.send_report(lambda: [], timeout=5)

    def forget_after_fork(self) -> None:
        super().forget_after_fork()
        self._history.forget_after_fork()
        self._batches.forget_after_fork()

    def mark_unreadable(self, reason: str) -> None:
        super().mark_unreadable(reason)
        self._batches.stop()

    def _may_read(self) -> bool:
        return self.is_readable and not self._threads_in_empty_cache and self._torch.cuda.is_initialized()

    def measure(self) -> None:
        if not self._may_read():
            return
        scans = not self.devices or time.monotonic() >= self._next_scan
        if scans:
            self._next_scan = time.monotonic() + SCAN_PERIOD_S
        for index in range(self._torch.cuda.device_count()) if scans else list(self.devices):
            self._measure_device(index)

    def _measure_device(self, index: int) -> None:
        stats = self._torch.cuda.memory_stats_as_nested_dict(index)
        reserved = stats["reserved_bytes"]["all"]["current"]
        if index not in self.devices:
            if not reserved and not stats["num_ooms"]:
                return
            properties = self._torch.cuda.get_device_properties(index)
            self._totals[index] = properties.total_memory
            self.devices[index] = Device(self.name, index, str(getattr(properties, "uuid", identity_of(index))))
        device = self.devices[index]
        device.update(stats["allocated_bytes"]["all"]["current"], stats["allocated_bytes"]["all"]["peak"])
        device.reserved = reserved
        device.split = stats["inactive_split_bytes"]["all"]["current"]
        device.retries = stats["num_alloc_retries"]
        device.ooms = stats["num_ooms"]
        device.allocations = stats["allocation"]["all"]["allocated"]
        device.cap = int(self._totals[index] * (self._fractions.get(index) or configured_fraction()))
        self._blocks[index] = sum(stats[kind]["all"]["current"] for kind in ("active", "inactive_split", "segment"))

    def poll_in_background(self) -> bool:
        self._batches.poll(list(self.devices.values()))
        cuda = self._torch.cuda
        # Asking for the fraction can change the thread's current device, and makes a context on one that has none.
        for index in list(self.devices) if hasattr(cuda, "get_per_process_memory_fraction") else []:
            if index not in self._fractions:
                self._fractions[index] = cuda.get_per_process_memory_fraction(index)
        return True

    def _read_snapshot(self, use: Callable[[Segments], Result], is_urgent: bool = False) -> Result | None:
        if self._history.is_slow_to_read():
            return None
        return self._snapshots.read(sum(self._blocks.values()), use, is_urgent)

    def _measure_private_pools(self, is_urgent: bool) -> None:
        if self._has_private_pools and (idle := self._read_snapshot(idle_in_private_pools, is_urgent)) is not None:
            for index, device in list(self.devices.items()):
                device.private = idle[index]

    def trace(self, is_wanted: bool, may_snapshot: bool) -> list[Line]:
        if not self.devices or not self._may_read():
            return []
        if may_snapshot and time.monotonic() >= self._next_pool_scan:
            self._next_pool_scan = time.monotonic() + POOL_SCAN_PERIOD_S
            self._measure_private_pools(is_urgent=False)
        sites = self._read_snapshot(site_lines) if self._history.follow(is_wanted) and may_snapshot else None
        fullest = max(self.devices.values(), key=lambda device: device.reserved or 0)
        return sites + self._summary(fullest.index) if sites else []

    def _summary(self, index: int) -> list[Line]:
        return [("summary", line) for line in self._torch.cuda.memory_summary(index, abbreviated=True).splitlines()]

    @guarded
    def _observe_failure(self, index: int, requested: int, allowed: int, free: int) -> None:
        """PyTorch calls this without the mutex, before it raises the error and so before any tensor is freed."""
        untraced(lambda: reporter.note_failure(self, self._failure(index, requested, allowed, free)))

    def _failure(self, index: int, requested: int, allowed: int, free: int) -> Failure:
        if not self.is_readable:
            return Failure(index, requested, free=free)
        self._measure_device(index)
        # A job may fail repeatedly. Only the first failure in a while gets a snapshot beyond the time budget.
        self._measure_private_pools(is_urgent=time.monotonic() - self._failed_at > POOL_SCAN_PERIOD_S)
        self._failed_at = time.monotonic()
        device, total = self.devices[index], self._totals[index]
        # PyTorch's own message counts the whole of a private pool as allocated.
        allocated = device.allocated + (device.private or 0)
        cap = allowed if allowed < total else None
        return Failure(index, requested, allocated, device.reserved, free, total, cap, self._summary(index))

    def is_out_of_memory(self, error: BaseException, message: str) -> bool:
        return isinstance(error, RuntimeError) and re.search(OUT_OF_MEMORY, message) is not None


def configured_fraction() -> float:
    settings = os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "") + "," + os.environ.get("PYTORCH_ALLOC_CONF", "")
    match = re.search(r"per_process_memory_fraction:\s*(\d*\.?\d+)", settings)
    return float(match[1]) if match else 1.0


def first_parameter(optimizer: Any) -> object:
    """DeepSpeed's ZeRO-3 steps once for each partition of the parameters, and empties the other groups meanwhile."""
    groups = getattr(optimizer, "param_groups", ())
    return next((group["params"][0] for group in groups if group["params"]), optimizer)


@guarded
def count_optimizer_steps() -> None:
    """A job may have several optimizers, as a GAN does. A new step begins when one of them is called again."""
    register = getattr(sys.modules.get("torch.optim.optimizer"), "register_optimizer_step_post_hook", None)
    if register is None:
        return
    in_this_step: set[object] = set()

    @guarded
    def count(optimizer: Any) -> None:
        # An optimizer is identified by its parameters, so that one that is recreated for each step counts as the same.
        key = (id(type(optimizer)), id(first_parameter(optimizer)))
        if not in_this_step or key in in_this_step or len(in_this_step) > MOST_OPTIMIZERS:
            in_this_step.clear()
            reporter.end_step(steps.BY_OPTIMIZER)
        in_this_step.add(key)

    def after_step(optimizer: object, *_: object) -> None:
        if not is_compiling():
            count(optimizer)

    register(after_step)


@guarded
def attach(torch: Any) -> None:
    if any(isinstance(each, CachingAllocator) for each in reporter.allocators):
        return
    count_optimizer_steps()
    allocator = CachingAllocator(torch)
    reporter.allocators.append(allocator)
    allocator.attach()
