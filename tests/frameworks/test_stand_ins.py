"""What the stand-ins offer is what the real frameworks do, and the hook leaves the real ones as it found them."""

import json
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent

# Run beside the stand-ins, this lists their functions and the keys of what those return.
DESCRIBE = """
import inspect, json, sys, jax, tensorflow, torch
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
    if name.startswith(("torch", "tensorflow")):
        visit(name, module)
torch.cuda.memory._record_memory_history()
tensor = torch.cuda.fake_tensor(1)
snapshot = torch.cuda.memory._snapshot()
(block,) = snapshot["segments"][0]["blocks"]
print(json.dumps({
    "functions": functions,
    "stats": list(torch.cuda.memory_stats(0)),
    "snapshot": [*snapshot, "blocks", *block, block["state"], *block["frames"][0]],
    "properties": list(vars(torch.cuda.get_device_properties(0))),
    "tensorflow": list(tensorflow.fake_memory),
    "jax": list(jax.fake_memory),
}))
"""

COMPARE = """
import functools, importlib, inspect, json, pathlib, re, sys
fake = json.load(sys.stdin)
def compare(framework, without=()):
    compared = 0
    for path, parameters in fake["functions"].items():
        module, *names = path.split(":")
        if module.startswith(framework) and module not in without:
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


def test_pytorch(check, torch_python):
    """A build for the CPU lacks the C++ side of CUDA, but has its Python side, its type stubs and its manual."""
    code = r"""
import torch
compare("torch", without=["torch._C"])
folder = pathlib.Path(torch.__file__).parent
stubs = (folder / "_C" / "__init__.pyi").read_text()
assert "def _cuda_setMemoryFraction(fraction: _float, device: _int)" in stubs
assert "def _cuda_isHistoryEnabled() -> _bool" in stubs
assert "torch._C._cuda_setMemoryFraction(" in inspect.getsource(torch.cuda.set_per_process_memory_fraction)
assert "_cuda_attach_out_of_memory_observer" in (folder / "_dynamo/trace_rules.py").read_text()
properties = stubs.split("class _CudaDeviceProperties:")[1].split("\n\n")[0]
assert all(f" {name}:" in properties for name in fake["properties"])
for key in fake["stats"]:
    name, *rest = key.split(".")
    (documented,) = re.findall(f'``"{name}([.].*)?"``', torch.cuda.memory_stats.__doc__)
    assert all(part in documented for part in rest), key
assert all(re.search(rf"\b{key}\b", torch.cuda.memory._snapshot.__doc__) for key in fake["snapshot"])
assert (torch.OutOfMemoryError.__name__, torch.OutOfMemoryError.__module__) == ("OutOfMemoryError", "torch")
"""
    check(torch_python, code)


def test_tensorflow_and_jax(check, tf_python):
    code = r"""
import time, jax, oomcast, tensorflow as tf
from jax._src import xla_bridge
from tensorflow.python.eager import context
from oomcast._hook.adapters.tensorflow import pool_sizes
oomcast.step(), time.sleep(0.5)
assert not xla_bridge.backends_are_initialized()
assert not (context.context_safe() and context.context_safe()._initialized)

compare("tensorflow")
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
