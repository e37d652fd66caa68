"""What the stand-ins offer is what the real frameworks do, and the hook leaves the real ones as it found them."""

import json
from pathlib import Path

import pytest
from harness import GIB, resource

TESTS = Path(__file__).resolve().parent.parent

# Run beside the stand-ins, this lists their functions and the keys of what those return.
DESCRIBE = """
import inspect, json, sys, jax, tensorflow
functions = {}
def visit(path, owner):
    for name, value in vars(owner).items():
        if name.lower().startswith("fake") or name.startswith("__"):
            continue
        if inspect.isfunction(value := getattr(owner, name)):
            functions[f"{path}:{name}"] = list(inspect.signature(value).parameters)
        elif inspect.isclass(value) and value.__module__ == "tensorflow" and not issubclass(value, Exception):
            visit(f"{path}:{name}", value)
for name, module in list(sys.modules.items()):
    if name.startswith("tensorflow"):
        visit(name, module)
print(json.dumps({
    "functions": functions,
    "tensorflow": list(tensorflow.fake_memory),
    "jax": list(jax.fake_memory),
}))
"""

COMPARE = """
import functools, importlib, inspect, json, pathlib, sys
fake = json.load(sys.stdin)
def compare():
    compared = 0
    for path, parameters in fake["functions"].items():
        module, *names = path.split(":")
        real = functools.reduce(getattr, names, importlib.import_module(module))
        if inspect.isfunction(real):
            assert list(inspect.signature(real).parameters)[: len(parameters)] == parameters, path
        compared += 1
    assert compared >= 9
"""


@pytest.fixture
def check(oomcast):
    def run(python, code):
        paths = f"PYTHONPATH={TESTS / 'stand_ins'}:{TESTS / 'support'}"
        described = oomcast.complete(oomcast.spawn(["env", paths, python, "-c", DESCRIBE]))
        assert json.loads(described.stdout or "null"), described.stderr
        done = oomcast("run", "--", python, "-c", COMPARE + code, feed=described.stdout)
        assert done.returncode == 0, done.stderr
        assert oomcast.json("report")["notices"] == []

    return run


def test_tensorflow_and_jax(check, tf_python):
    code = r"""
import time, jax, oomcast, tensorflow as tf
from jax._src import xla_bridge
from tensorflow.python.eager import context
from oomcast._hook.adapters.tensorflow import pool_sizes
oomcast.step(), time.sleep(0.5)
assert not xla_bridge.backends_are_initialized()
assert not (context.context_safe() and context.context_safe()._initialized)

compare()
tf.ones(1), jax.numpy.ones(1), oomcast.step()
assert pool_sizes(context.context_safe())["CPU:0"] == 256 << 20
assert all(f"'{key}'" in tf.config.experimental.get_memory_info.__doc__ for key in fake["tensorflow"])
assert tf.config.get_visible_devices("CPU")[0].name == "/physical_device:CPU:0"
assert tf.errors.ResourceExhaustedError.__name__ == "ResourceExhaustedError"

@tf.function
def total():
    numbers = tf.data.Dataset.from_generator(lambda: range(4), output_signature=tf.TensorSpec((), tf.int32))
    return numbers.reduce(0, tf.add)
assert int(total()) == 6

(device,) = xla_bridge._default_backend.local_devices()
assert (device.platform, device.local_hardware_id, list(xla_bridge._backends)) == ("cpu", 0, ["cpu"])
assert not device.memory_stats()
assert jax.errors.JaxRuntimeError.__name__ == "JaxRuntimeError"
binary = b"".join(path.read_bytes() for path in pathlib.Path(jax.__file__).parent.with_name("jaxlib").glob("lib*.so"))
assert all(key.encode() + b"\0" in binary for key in fake["jax"])
"""
    check(tf_python, code)


def test_a_gpu_backend_that_is_slow_to_start_is_still_found(oomcast, tf_python):
    """Real JAX starts its backends. Only the last of them, which takes a second as CUDA's does, is made up."""
    code = """
import time, types, jax
from jax._src import xla_bridge
gpu = types.SimpleNamespace(platform="gpu", local_hardware_id=0, memory_stats=lambda: {"bytes_in_use": 1 << 30})
def start():
    time.sleep(1)
    counts = {name: lambda: 1 for name in ("device_count", "process_index")}
    return types.SimpleNamespace(platform="gpu", local_devices=lambda: [gpu], **counts)
xla_bridge.register_backend_factory("slow", start, priority=300, fail_quietly=False)
xla_bridge.backends()
time.sleep(1)
"""
    report, _ = oomcast.watched([tf_python, "-c", code], "--interval", "100ms")
    assert resource(report, "gpu0")["peak_bytes"] == GIB
