"""JAX: the memory in use inside the pool that JAX reserves at the start."""

from __future__ import annotations

import sys
from typing import Any

from oomcast._hook.guard import guarded
from oomcast._hook.levels import Allocator, Device, identity_of
from oomcast._hook.reporter import reporter


class JaxPool(Allocator):
    name = "jax"
    title = "JAX"

    def __init__(self) -> None:
        super().__init__()
        self._gpus: list[Any] | None = None

    def measure(self) -> None:
        if self._gpus is None:
            # `jax.devices()` would start the backends, which reserve most of every card.
            bridge = sys.modules["jax._src.xla_bridge"]
            # While the CUDA backend is starting, under this lock, the CPU backend is the default.
            if bridge._default_backend is None or bridge._backend_lock.locked():
                return
            local = [device for backend in list(bridge._backends.values()) for device in backend.local_devices()]
            self._gpus = [device for device in local if device.platform == "gpu"]
        for gpu in self._gpus:
            if not (stats := gpu.memory_stats()):
                continue
            index = gpu.local_hardware_id
            device = self.devices.get(index) or Device(self.name, index, identity_of(index))
            device.update(stats["bytes_in_use"], stats.get("peak_bytes_in_use"))
            device.cap = stats.get("bytes_limit")
            device.reserved = stats.get("pool_bytes")
            self.devices[index] = device

    def poll_in_background(self) -> bool:
        return self._gpus != []

    def is_out_of_memory(self, error: BaseException, message: str) -> bool:
        is_jaxs = type(error).__name__ in ("JaxRuntimeError", "XlaRuntimeError", "ValueError")
        return bool(self.devices) and is_jaxs and "RESOURCE_EXHAUSTED" in message


@guarded
def attach(_: object) -> None:
    if not any(isinstance(each, JaxPool) for each in reporter.allocators):
        reporter.allocators.append(JaxPool())
        reporter.start_polling()
