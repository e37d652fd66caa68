"""PyTorch: optimizer steps, and the counters of its caching allocator."""

from __future__ import annotations

import os
import re
import sys
import time
from typing import TYPE_CHECKING, Any

from oomcast._hook import steps
from oomcast._hook.adapters.pytorch_history import History
from oomcast._hook.dynamo import is_compiling
from oomcast._hook.guard import guarded
from oomcast._hook.levels import Allocator, Device, identity_of
from oomcast._hook.reporter import reporter

if TYPE_CHECKING:
    from oomcast._hook.wire import Line

# A rank sees all of a node's GPUs and uses one, so the others are asked only this often.
SCAN_PERIOD_S = 5
MOST_OPTIMIZERS = 10_000


class CachingAllocator(Allocator):
    name = "pytorch"

    def __init__(self, torch: Any) -> None:
        super().__init__()
        self._torch = torch
        self._history = History(torch)
        self._totals: dict[int, int] = {}
        self._next_scan = 0.0
        self._is_observing = False
        self.fractions: dict[int, float] = {}

    def measure(self) -> None:
        cuda = self._torch.cuda
        if not cuda.is_initialized():
            return
        if not self._is_observing:
            self._is_observing = True
            guarded(self._observe_failures)()
        scans = not self.devices or time.monotonic() >= self._next_scan
        if scans:
            self._next_scan = time.monotonic() + SCAN_PERIOD_S
        for index in range(cuda.device_count()) if scans else list(self.devices):
            self._measure_device(index, cuda.memory_stats(index))

    def _measure_device(self, index: int, stats: dict[str, int]) -> None:
        if index not in self.devices:
            if not stats.get("reserved_bytes.all.current") and not stats.get("num_ooms"):
                return
            properties = self._torch.cuda.get_device_properties(index)
            self._totals[index] = properties.total_memory
            self.devices[index] = Device(self.name, index, str(getattr(properties, "uuid", identity_of(index))))
        device = self.devices[index]
        device.update(stats["allocated_bytes.all.current"], stats.get("allocated_bytes.all.peak"))
        device.reserved = stats["reserved_bytes.all.current"]
        device.split = stats.get("inactive_split_bytes.all.current")
        device.retries = stats.get("num_alloc_retries")
        device.ooms = stats.get("num_ooms")
        device.cap = int(self._totals[index] * (self.fractions.get(index) or configured_fraction()))

    def look_around(self) -> bool:
        cuda = self._torch.cuda
        # Asking for the fraction can change the thread's current device, and makes a context on one that has none.
        for index in list(self.devices) if hasattr(cuda, "get_per_process_memory_fraction") else []:
            if index not in self.fractions:
                self.fractions[index] = cuda.get_per_process_memory_fraction(index)
        return True

    def _observe_failures(self) -> None:
        def observer(index: int, requested: int, *_: int) -> None:
            self._next_scan = 0.0
            reporter.note_out_of_memory(self, index, requested)

        self._torch._C._cuda_attach_out_of_memory_observer(observer)

    def trace(self, is_wanted: bool, may_look: bool) -> list[Line]:
        snapshot = self._history.follow(is_wanted, may_look) if self.devices else []
        return snapshot + self._summary() if snapshot else []

    def describe(self) -> list[Line]:
        return self._summary()

    def _summary(self) -> list[Line]:
        fullest = sorted(self.devices.values(), key=lambda device: device.reserved or 0)[-1:]
        tables = [self._torch.cuda.memory_summary(device.index, abbreviated=True) for device in fullest]
        return [("summary", line) for table in tables for line in table.splitlines()]

    def is_out_of_memory(self, error: BaseException) -> bool:
        return type(error).__name__ == "OutOfMemoryError" and type(error).__module__.startswith("torch")


def configured_fraction() -> float:
    settings = os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "") + "," + os.environ.get("PYTORCH_ALLOC_CONF", "")
    match = re.search(r"per_process_memory_fraction:\s*(\d*\.?\d+)", settings)
    return float(match[1]) if match else 1.0


@guarded
def follow_fraction(torch: Any, allocator: CachingAllocator) -> None:
    """Before 2.6 the fraction can be set, but not asked for."""
    set_fraction = getattr(torch._C, "_cuda_setMemoryFraction", None)
    if set_fraction is None:
        return

    def set_and_note(fraction: float, index: int) -> None:
        set_fraction(fraction, index)
        allocator.fractions[index] = fraction

    torch._C._cuda_setMemoryFraction = set_and_note


@guarded
def count_optimizer_steps() -> None:
    """A job may have several optimizers, as a GAN does. A step is over when one of them has its next turn."""
    register = getattr(sys.modules.get("torch.optim.optimizer"), "register_optimizer_step_post_hook", None)
    if register is None:
        return
    this_turn: set[object] = set()

    @guarded
    def count(optimizer: Any) -> None:
        # By what it trains, so that an optimizer that is made anew for each step is the same one.
        groups = getattr(optimizer, "param_groups", None)
        key = (id(type(optimizer)), id(groups[0]["params"][0] if groups and groups[0]["params"] else optimizer))
        if not this_turn or key in this_turn or len(this_turn) > MOST_OPTIMIZERS:
            this_turn.clear()
            reporter.end_step(steps.BY_OPTIMIZER)
        this_turn.add(key)

    def after_step(optimizer: object, *_: object) -> None:
        if not is_compiling():
            count(optimizer)

    register(after_step)


@guarded
def attach(torch: Any) -> None:
    if any(isinstance(each, CachingAllocator) for each in reporter.allocators):
        return
    allocator = CachingAllocator(torch)
    reporter.allocators.append(allocator)
    follow_fraction(torch, allocator)
    count_optimizer_steps()
    # PyTorch calls this when the job starts CUDA, in this process or in one that is forked from it before then.
    getattr(torch.cuda, "_lazy_call", lambda start: start())(reporter.start_polling)
