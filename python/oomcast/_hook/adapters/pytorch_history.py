"""PyTorch's record of where its live GPU blocks were allocated."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oomcast._hook.wire import Line

MOST_SITES = 24
MOST_FRAMES = 32

# Snapshots take this share of the time, after the first few, which a fast leak leaves no time to wait for.
TIME_SHARE = 0.01
FIRST_SNAPSHOTS = 4


class History:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._is_on = False
        self._is_ours = False
        self._taken = 0
        self._next = 0.0

    def follow(self, is_wanted: bool, may_look: bool) -> list[Line]:
        """Turns the record on or off. While it is on, gives a snapshot when one is due."""
        if is_wanted != self._is_on:
            self._is_on = is_wanted
            self._turn_on() if is_wanted else self._turn_off()
            return []
        start = time.monotonic()
        if not is_wanted or not may_look or (self._taken >= FIRST_SNAPSHOTS and start < self._next):
            return []
        lines = site_lines(self._torch.cuda.memory._snapshot())
        self._taken += 1
        self._next = start + (time.monotonic() - start) / TIME_SHARE
        return lines

    def _turn_on(self) -> None:
        self._taken = 0
        self._is_ours = not getattr(self._torch._C, "_cuda_isHistoryEnabled", lambda: False)()
        if self._is_ours:
            # A stack for each live block and no log of events: the default log has no bound.
            self._torch.cuda.memory._record_memory_history("state", context="state", stacks="python", max_entries=1)

    def _turn_off(self) -> None:
        # A log of events means that the job has since turned the record on for itself.
        traces = self._torch.cuda.memory._snapshot().get("device_traces", []) if self._is_ours else []
        if self._is_ours and all(len(trace) <= 1 for trace in traces):
            self._torch.cuda.memory._record_memory_history(None)


def site_lines(snapshot: dict[str, Any]) -> list[Line]:
    live: Counter[tuple[object, ...]] = Counter()
    for segment in snapshot["segments"]:
        for block in segment["blocks"]:
            if block["state"] == "active_allocated" and block.get("frames"):
                live[stack_fields(block["frames"])] += block["size"]
    return [("snapshot",), *(("site", size, *stack) for stack, size in live.most_common(MOST_SITES))]


def stack_fields(frames: list[dict[str, Any]]) -> tuple[object, ...]:
    """Outermost first. Of a deep stack the middle is left out: the user's own code is at one end or the other."""
    # A record that the job keeps itself may have C++ frames.
    python = [frame for frame in frames if frame["filename"].endswith((".py", ">"))]
    if len(python) > MOST_FRAMES:
        del python[MOST_FRAMES // 2 : -MOST_FRAMES // 2]
    return tuple(field for frame in reversed(python) for field in (frame["name"], frame["filename"], frame["line"]))
