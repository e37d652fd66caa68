"""TensorFlow: the memory in use inside the pool that it reserves at the start, and the calls of `from_generator`."""

from __future__ import annotations

import functools
import sys
from typing import Any

from oomcast._hook.guard import guarded
from oomcast._hook.levels import Allocator, Device, identity_of
from oomcast._hook.reporter import reporter


class TensorFlowPool(Allocator):
    name = "tensorflow"
    title = "TensorFlow"

    def __init__(self, tf: Any) -> None:
        super().__init__()
        self._tf = tf
        self._has_listed = False

    def measure(self) -> None:
        # Every public function for this would start the runtime, and the job could then not configure its GPUs.
        context = sys.modules["tensorflow.python.eager.context"].context_safe()
        if context is None or not context._initialized:
            return
        if not self._has_listed:
            self._list_devices(context)
            self._has_listed = True
        for index, device in self.devices.items():
            info = self._tf.config.experimental.get_memory_info(f"GPU:{index}")
            device.update(info["current"], info["peak"])

    def _list_devices(self, context: Any) -> None:
        config = self._tf.config
        caps = guarded(pool_sizes)(context) or {}
        index = 0
        for card in config.get_visible_devices("GPU"):
            for _ in config.get_logical_device_configuration(card) or [card]:
                self.devices[index] = Device(self.name, index, identity_of(int(card.name.rpartition(":")[2])))
                self.devices[index].cap = caps.get(f"GPU:{index}")
                index += 1

    def poll_in_background(self) -> bool:
        return bool(self.devices) or not self._has_listed

    def is_out_of_memory(self, error: BaseException, message: str) -> bool:
        return bool(self.devices) and type(error).__name__ == "ResourceExhaustedError"


def pool_sizes(context: Any) -> dict[str, int]:
    """The sizes by name, such as `GPU:0`. The public `list_local_devices` has them too, but recreates the devices."""
    eager = sys.modules["tensorflow.python.pywrap_tfe"]
    size_of = sys.modules["tensorflow.python.client.pywrap_tf_session"].TF_DeviceListMemoryBytes
    devices = eager.TFE_ContextListDevices(context._context_handle)
    try:
        return {
            eager.TF_DeviceListName(devices, i).rpartition("device:")[2]: size_of(devices, i)
            for i in range(eager.TF_DeviceListCount(devices))
        }
    finally:
        eager.TF_DeleteDeviceList(devices)


@guarded
def note_generator() -> None:
    """Records the caller. The generator runs on one of TensorFlow's threads, so its stack does not show this call."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("oomcast.", "tensorflow.", "keras.")):
        frame = frame.f_back
    reporter.generator = (frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno)
    reporter.send_report(lambda: [])


@guarded
def follow_generators(dataset: Any) -> None:
    original = dataset.from_generator

    @functools.wraps(original)
    def from_generator(*arguments: object, **keywords: object) -> object:
        note_generator()
        return original(*arguments, **keywords)

    # AutoGraph would otherwise rewrite this wrapper inside a tf.function, as it does the job's own code.
    vars(from_generator)["autograph_info__"] = None
    dataset.from_generator = staticmethod(from_generator)


@guarded
def attach(tf: Any) -> None:
    if not any(isinstance(each, TensorFlowPool) for each in reporter.allocators):
        reporter.allocators.append(TensorFlowPool(tf))
        follow_generators(tf.data.Dataset)
        reporter.start_polling()
