from jax._src import xla_bridge

FAKE_POOL = 12 << 30

fake_memory = {"bytes_in_use": 0, "peak_bytes_in_use": 0, "bytes_limit": FAKE_POOL, "pool_bytes": FAKE_POOL}


class JaxRuntimeError(RuntimeError):
    pass


class Device:
    platform = "gpu"
    local_hardware_id = 0

    def memory_stats(self):
        return dict(fake_memory)


class Client:
    def local_devices(self):
        return [Device()]


def fake_allocate(size):
    xla_bridge._default_backend = xla_bridge._backends.setdefault("cuda", Client())
    if fake_memory["bytes_in_use"] + size > FAKE_POOL:
        raise JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
    fake_memory["bytes_in_use"] += size
    fake_memory["peak_bytes_in_use"] = max(fake_memory["peak_bytes_in_use"], fake_memory["bytes_in_use"])
