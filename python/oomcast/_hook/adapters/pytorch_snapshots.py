"""Snapshots of PyTorch's blocks. The job is paused during a snapshot, so they have a time budget."""

from __future__ import annotations

import _thread
import contextlib
import inspect
import time
from collections import Counter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    from oomcast._hook.wire import Line

    Result = TypeVar("Result")
    Segments = list[dict[str, Any]]

# Snapshots take at most this share of the time. A fast leak needs its first few snapshots at once, so BURST_S may be
# spent in advance.
TIME_SHARE = 0.005
BURST_S = 0.25
# A snapshot is skipped if it is expected to last longer than this. At first that means over 25,000 blocks.
LONGEST_PAUSE_S = 0.25
# The expected cost of a block with a Python stack, until a snapshot with enough blocks has been timed.
FIRST_COST_OF_BLOCK_S = 10e-6
FEWEST_BLOCKS_TO_TIME = 1000

MOST_SITES = 64


class Snapshots:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._cost_of_block = FIRST_COST_OF_BLOCK_S
        self._paid_until = 0.0
        self._lock = _thread.RLock()

    def read(self, blocks: int, use: Callable[[Segments], Result], is_urgent: bool) -> Result | None:
        """Returns `use(snapshot)`, or None if that would take too long. An urgent snapshot may exceed the budget."""
        is_early = time.monotonic() < self._paid_until - BURST_S / TIME_SHARE
        if blocks * self._cost_of_block > LONGEST_PAUSE_S or (is_early and not is_urgent):
            return None
        # Allocations may fail in several threads at once.
        with self._lock:
            return self._read_and_pay(blocks, use)

    def _read_and_pay(self, blocks: int, use: Callable[[Segments], Result]) -> Result:
        start, used = time.monotonic(), time.thread_time()
        snapshot = self._torch.cuda.memory_snapshot
        with no_lazy_imports(self._torch):
            result = use(snapshot(include_traces=False) if can_skip_events(self._torch) else snapshot())
        cost = time.thread_time() - used
        self._paid_until = max(self._paid_until, start) + cost / TIME_SHARE
        if blocks >= FEWEST_BLOCKS_TO_TIME:
            self._cost_of_block = cost / blocks
        return result


@contextlib.contextmanager
def no_lazy_imports(torch: Any) -> Iterator[None]:
    """A snapshot asks whether `torch._inductor` exists, which would import some 800 modules into the job."""
    original, reader = vars(torch).get("__getattr__"), _thread.get_ident()
    if original is None or "_inductor" in vars(torch):
        yield
        return

    def for_other_threads(name: str) -> object:
        if _thread.get_ident() == reader:
            raise AttributeError(name)
        return original(name)

    try:
        torch.__getattr__ = for_other_threads
        yield
    finally:
        torch.__getattr__ = original


def can_skip_events(torch: Any) -> bool:
    return "include_traces" in inspect.signature(torch.cuda.memory_snapshot).parameters


def idle_in_private_pools(segments: Segments) -> Counter[int]:
    """The free bytes in private pools, by device. A CUDA graph or a MemPool keeps its free blocks for itself."""
    idle: Counter[int] = Counter()
    for segment in segments:
        if any(segment.get("segment_pool_id", ())):
            idle[segment["device"]] += segment["total_size"] - segment["active_size"]
    return idle


def site_lines(segments: Segments) -> list[Line]:
    """The live bytes by stack. Stacks are whole, since the user's code may be at any depth, and share their frames."""
    live: Counter[tuple[Line, ...]] = Counter()
    for segment in segments:
        for block in segment["blocks"]:
            if block["state"] == "active_allocated" and block.get("frames"):
                # If a frame repeats, as a module's `__call__` does, only the innermost one is kept.
                stack = dict.fromkeys((each["name"], each["filename"], each["line"]) for each in block["frames"])
                live[tuple(stack)] += block["size"]
    numbers: dict[Line, int] = {}
    sites = [
        ("site", size, *(numbers.setdefault(frame, len(numbers)) for frame in reversed(stack)))
        for stack, size in live.most_common(MOST_SITES)
    ]
    return [("snapshot",), *(("frame", *frame) for frame in numbers), *sites]
