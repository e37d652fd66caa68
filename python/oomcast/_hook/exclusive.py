"""Runs a short piece of work while no other Python thread, and no garbage collection, can run.

No other thread may run while a census holds references: an object would outlive its `del`, and NumPy would refuse to
resize an array. A full garbage collection, triggered by the census's own lists, could take far longer than the census.
"""

from __future__ import annotations

import gc
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

# A thread waits this long for the GIL before it demands it. The work must take less.
SWITCH_INTERVAL_S = 0.125

_jobs_interval: float | None = None


def restore_interval() -> None:
    global _jobs_interval
    if _jobs_interval is not None and abs(sys.getswitchinterval() - SWITCH_INTERVAL_S) < 1e-6:
        # Python cuts the value down to whole microseconds.
        sys.setswitchinterval(_jobs_interval + 1e-7)
    _jobs_interval = None


def let_waiting_threads_pass(interval: float) -> None:
    """Threads that are already waiting use the job's interval, and demand the GIL only while this thread holds it."""
    until = time.monotonic() + min(interval, SWITCH_INTERVAL_S) + 0.001
    while time.monotonic() < until:
        pass


def exclusively(work: Callable[[], Result]) -> Result:
    global _jobs_interval
    interval = _jobs_interval = sys.getswitchinterval()
    was_collecting = False
    try:
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        let_waiting_threads_pass(interval)
        was_collecting = gc.isenabled()
        gc.disable()
        return work()
    finally:
        if was_collecting:
            gc.enable()
        restore_interval()


os.register_at_fork(after_in_child=restore_interval)
