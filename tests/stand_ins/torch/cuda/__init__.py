from types import SimpleNamespace

from torch.cuda import memory
from torch.cuda.memory import (
    fake_tensor,
    get_per_process_memory_fraction,
    memory_stats,
    memory_summary,
    set_per_process_memory_fraction,
)

__all__ = ["fake_tensor", "get_per_process_memory_fraction", "memory", "memory_stats", "memory_summary"]
__all__ += ["set_per_process_memory_fraction"]


def is_initialized():
    return memory.fake_state.started


def _lazy_call(callable, **kwargs):
    callable() if is_initialized() else memory.fake_state.queued.append(callable)


def device_count():
    return 2


def get_device_properties(device=None):
    memory.fake_start()
    return SimpleNamespace(total_memory=memory.FAKE_TOTAL, uuid=f"0000000{device}-fake")
