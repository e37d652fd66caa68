"""How much memory the process holds at this moment."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oomcast._hook.wire import Line

PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")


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
        self._at_step: int | None = None
        self._high = 0

    def update(self, allocated: int, peak: int | None) -> None:
        # The peak is the job's to reset, so it tells of the latest stretch only when it has moved.
        self._high = max(self._high, allocated, peak if peak is not None and peak != self.peak else 0)
        self.allocated, self.peak = allocated, peak

    def note_step(self) -> None:
        """Between steps no activations are alive, so this is where a leak shows best."""
        self._at_step = self.allocated

    def take_line(self) -> Line:
        low = self.allocated if self._at_step is None else min(self.allocated, self._at_step)
        high, self._high, self._at_step = self._high, self.allocated, None
        counters = (self.peak, self.reserved, self.split, self.cap, self.retries, self.ooms)
        return ("device", self.framework, self.index, self.identity, low, high, *counters)


class Allocator:
    """What the reporter needs of a framework."""

    name = ""

    def __init__(self) -> None:
        self.devices: dict[int, Device] = {}

    def measure(self) -> None:
        """Updates `devices`. It must do nothing until the job itself has started the GPUs."""
        raise NotImplementedError

    def look_around(self) -> bool:
        """Does what is too slow or too invasive for the job's own thread. False once there can be no GPU."""
        return True

    def trace(self, is_wanted: bool, may_look: bool) -> list[Line]:
        """Records where memory is allocated, for as long as it is wanted, and now and then gives a snapshot."""
        return []

    def describe(self) -> list[Line]:
        """The state in detail, for when memory has run out."""
        return []

    def is_out_of_memory(self, error: BaseException) -> bool:
        raise NotImplementedError


def identity_of(index: int) -> str:
    """What CUDA's device `index` is called on the whole machine."""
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
