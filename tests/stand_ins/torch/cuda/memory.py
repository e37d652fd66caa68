"""A caching allocator: it reserves what it needs, and gives nothing back."""

import os
import sys
import traceback
from collections import Counter
from types import SimpleNamespace

from fake_gpu import Scenario

from torch import _C

FAKE_TOTAL = 16 << 30
FAKE_CONTEXT = 400 << 20

fake_state = SimpleNamespace(started=False, queued=[])
fake_blocks = {}
fake_peak, fake_reserved, fake_split, fake_ooms = Counter(), Counter(), Counter(), Counter()


class OutOfMemoryError(RuntimeError):
    pass


def fake_start():
    if not fake_state.started:
        for call in fake_state.queued:
            call()
        fake_state.started = True


def fake_allocated(device):
    return sum(block["size"] for place, block in list(fake_blocks.values()) if place == device)


class fake_tensor:
    def __init__(self, size, device=0):
        fake_start()
        cap = int(FAKE_TOTAL * _C.fake_fractions.get(device, 1))
        needed = fake_allocated(device) + fake_split[device] + size
        if needed > cap:
            fake_ooms[device] += 1
            for observer in _C.fake_observers:
                observer(device, size, cap, cap - fake_reserved[device])
            raise OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes")
        stack = traceback.extract_stack()[-2::-1] if _C.fake_history.get("enabled") else []
        frames = [{"filename": frame.filename, "line": frame.lineno, "name": frame.name} for frame in stack]
        fake_blocks[id(self)] = (device, {"size": size, "state": "active_allocated", "frames": frames})
        fake_peak[device] = max(fake_peak[device], fake_allocated(device))
        if needed > fake_reserved[device]:
            fake_reserved[device] = needed
            if "FAKE_NVML_SCENARIO" in os.environ:
                Scenario().hold(os.getpid(), FAKE_CONTEXT + needed, str(device))

    def __del__(self):
        fake_blocks.pop(id(self), None)


def memory_stats(device=None):
    if not fake_state.started:
        return {}
    return {
        "allocated_bytes.all.current": fake_allocated(device),
        "allocated_bytes.all.peak": fake_peak[device],
        "reserved_bytes.all.current": fake_reserved[device],
        "inactive_split_bytes.all.current": fake_split[device],
        "num_alloc_retries": fake_ooms[device],
        "num_ooms": fake_ooms[device],
    }


def memory_summary(device=None, abbreviated=False):
    return f"| PyTorch CUDA memory summary, device ID {device} |\n| Allocated memory | {fake_allocated(device)} |\n"


def set_per_process_memory_fraction(fraction, device=None):
    fake_start()
    _C._cuda_setMemoryFraction(fraction, device or 0)


def get_per_process_memory_fraction(device=None):
    fake_start()
    return _C.fake_fractions.get(device, 1.0)


def _record_memory_history(enabled="all", context="all", stacks="all", max_entries=sys.maxsize):
    _C.fake_history.update(enabled=enabled, context=context, stacks=stacks, max_entries=max_entries)


def _snapshot(device=None):
    return {"segments": [{"blocks": [block for _, block in list(fake_blocks.values())]}], "device_traces": [[]]}
