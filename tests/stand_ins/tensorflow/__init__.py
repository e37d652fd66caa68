from types import SimpleNamespace

from tensorflow.python import pywrap_tfe
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.eager import context

__all__ = ["pywrap_tf_session", "pywrap_tfe"]

fake_memory = {"current": 0, "peak": 0}


class ResourceExhaustedError(Exception):
    pass


def fake_allocate(size):
    context.fake_start()
    if fake_memory["current"] + size > pywrap_tf_session.FAKE_POOL:
        raise ResourceExhaustedError("OOM when allocating tensor")
    fake_memory["current"] += size
    fake_memory["peak"] = max(fake_memory.values())


class config:
    def get_visible_devices(device_type=None):
        context.fake_start()
        return [SimpleNamespace(name="/physical_device:GPU:0")]

    def get_logical_device_configuration(device):
        return None

    class experimental:
        def get_memory_info(device):
            assert device == "GPU:0"
            context.fake_start()
            return dict(fake_memory)


class data:
    class Dataset:
        @staticmethod
        def from_generator(generator):
            return generator()
