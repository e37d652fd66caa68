"""How much memory the process holds at this moment."""

from __future__ import annotations

import os
import time

from oomcast._hook.guard import add_notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from oomcast._hook.wire import Line

PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")
FEWEST_READINGS = 3


class Device:
    """One allocator on one GPU. An adapter updates the counters, and leaves as None those that it does not have."""

    def __init__(self, framework: str, index: int, identity: str) -> None:
        self.framework = framework
        self.index = index
        self.identity = identity
        self.allocated = 0
        self.peak: int | None = None
        self.reserved: int | None = None
        self.split: int | None = None
        self.cap: int | None = None
        self.retries: int | None = None
        self.ooms: int | None = None
        self.private: int | None = None  # Cached, but only for a CUDA graph or a MemPool to use.
        self.allocations: int | None = None  # The number of allocations so far.
        self.at_step = 0
        self._has_new_step = False
        self._stepped_at: float | None = None
        self._steps_end_at = 0.0  # If there is no further step by then, training has paused or ended.
        self._low: int | None = None
        self._high = 0
        self._readings = 0  # Since the last report.

    def update(self, allocated: int, peak: int | None) -> None:
        # Only the job may reset the peak, so the peak describes the latest interval only if it has changed.
        self._high = max(self._high, allocated, peak if peak is not None and peak != self.peak else 0)
        self._low = allocated if self._low is None else min(self._low, allocated)
        self.allocated, self.peak = allocated, peak
        self._readings += 1

    def note_step(self) -> None:
        """Between steps no activations are alive, so this is where a leak shows best."""
        now = time.monotonic()
        self._steps_end_at = now + 2 * (now - (self._stepped_at or now))
        self.at_step, self._has_new_step, self._stepped_at = self.allocated, True, now

    def forget_steps(self) -> None:
        """The next step may be hours away, and that gap must not be taken for the length of a step."""
        self._stepped_at, self._steps_end_at = None, 0.0

    def _level(self) -> int:
        """Only readings from the same phase of each step can be compared."""
        is_in_step = time.monotonic() < self._steps_end_at
        # A survey's report may come at any moment of a step, with only one or two readings behind it.
        if self._has_new_step or (is_in_step and self._readings < FEWEST_READINGS):
            return self.at_step
        # The lowest reading has the fewest short-lived tensors in it. Within a step, it may lack the gradients.
        least = self.allocated if self._low is None else self._low
        return max(least, self.at_step) if is_in_step else least

    def take_line(self) -> Line:
        low = self._level()
        high, self._high, self._low, self._has_new_step = max(self._high, low), self.allocated, None, False
        self._readings = 0
        counters = (
            self.peak,
            self.reserved,
            self.split,
            self.cap,
            self.retries,
            self.ooms,
            self.private,
            self.allocations,
        )
        return ("device", self.framework, self.index, self.identity, low, high, *counters)


class Failure:
    """An allocation that has failed, with the figures of that moment. What is unknown is None."""

    def __init__(
        self,
        index: int | None = None,
        requested: int | None = None,
        allocated: int | None = None,
        reserved: int | None = None,
        free: int | None = None,
        capacity: int | None = None,
        allowed: int | None = None,
        summary: Sequence[Line] = (),
    ) -> None:
        self._figures = (index, requested, allocated, reserved, free, capacity, allowed)
        self._summary = summary

    def lines(self, framework: str) -> list[Line]:
        return [("oom", framework, *self._figures), *self._summary]


class Allocator:
    """What the reporter needs of a framework."""

    name = ""
    title = ""

    def __init__(self) -> None:
        self.devices: dict[int, Device] = {}
        self.last_failure = Failure()
        self.is_readable = True

    def mark_unreadable(self, reason: str) -> None:
        """Makes the watcher use the driver's figures for this process from now on."""
        if self.is_readable:
            add_notice(f"{self.title}'s GPU counters cannot be read, since {reason}; the driver's figures are used")
        self.is_readable = False

    def forget_after_fork(self) -> None:
        self.devices.clear()

    def measure(self) -> None:
        """Updates `devices`. It must do nothing until the job itself has started the GPUs."""
        raise NotImplementedError

    def poll_in_background(self) -> bool:
        """Does the work that is too slow or intrusive for the job's thread. Returns False if there is no GPU."""
        return True

    def trace(self, is_wanted: bool, may_snapshot: bool) -> list[Line]:
        """Records where memory is allocated while `is_wanted`, and sometimes returns a snapshot."""
        return []

    def is_out_of_memory(self, error: BaseException, message: str) -> bool:
        raise NotImplementedError


def identity_of(index: int) -> str:
    """The machine-wide index or UUID of the GPU that CUDA numbers `index`."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return visible[index].strip() if index < len(visible) and visible[index] else str(index)


def host_bytes() -> int:
    """Resident memory that no file backs."""
    try:
        file = os.open("/proc/self/statm", os.O_RDONLY | os.O_CLOEXEC)
    except (FileNotFoundError, PermissionError):
        return 0
    try:
        _, resident, shared, *_ = os.read(file, 256).split()
    finally:
        os.close(file)
    return (int(resident) - int(shared)) * PAGE_SIZE
