"""The hook and the API beside what real PyTorch does with Python code."""

import pytest
from comparison import assert_same_as_alone
from harness import source_line
from servers import free_port


def output_of(oomcast, python, code, *flags):
    done = oomcast("run", *flags, "--", python, "-c", code)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_torch_compile_makes_the_same_graphs(oomcast, torch_python):
    code = """
import sys, torch
weight = torch.nn.Parameter(torch.ones(1))
weight.grad = torch.ones(1)
torch.compile(torch.optim.SGD([weight], lr=0.1).step, backend="eager")()
counters = torch._dynamo.utils.counters
print(counters["stats"], sum(counters["graph_break"].values()))
if "oomcast" in sys.modules:
    import oomcast
    @torch.compile(backend="eager", fullgraph=True)
    def double(tensor):
        with oomcast.phase("forward"):
            oomcast.step()
            return 2 * tensor
    assert double(torch.ones(1)) == 2
"""
    assert output_of(oomcast, torch_python, code) == output_of(oomcast, torch_python, code, "--no-hook")


def test_steps_and_the_device_on_which_ranks_agree(oomcast, torch_python):
    code = """
import torch
from unittest import mock
from oomcast._api import _device_for
from oomcast._hook.reporter import reporter
first, second = (torch.nn.Parameter(torch.ones(1)) for _ in range(2))
kept = [torch.optim.SGD([weight]) for _ in range(10) for weight in (first, second)]
for optimizer in kept: optimizer.step()
print(reporter._poller)

torch.distributed.init_process_group(store=torch.distributed.HashStore(), rank=0, world_size=1)
print(_device_for(torch, None))
cuda = {"memory_allocated": lambda index=0: index == 2, "device_count": lambda: 4, "current_device": lambda: 0}
with mock.patch.multiple(torch.cuda, **cuda), mock.patch("torch.distributed.get_backend_config", lambda _: "cuda:nccl"):
    print(_device_for(torch, None))
"""
    assert output_of(oomcast, torch_python, code) == "None\ncpu\ncuda:2\n"
    assert {gauge["name"]: gauge["peak"] for gauge in oomcast.json("report")["gauges"]}["steps"] == 10


def test_code_that_torch_generates_is_not_blamed(oomcast, torch_python):
    script = oomcast.folder / "train.py"
    script.write_text("""
import time
from torch._inductor.codecache import PyCodeCache
compiled = PyCodeCache.load("def call():\\n    return b'x' * (1 << 20)")
kept = []
for _ in range(400):
    kept.append(compiled.call())
    time.sleep(0.03)
""")
    oomcast.env["TORCHINDUCTOR_CACHE_DIR"] = str(oomcast.folder / "cache")
    oomcast.configure('loading_time = "1s"\n')
    report, _ = oomcast.watched([torch_python, script], "--interval", "200ms", "--limit", "2GiB")
    assert "kept.append(compiled.call())" in source_line(report["findings"][0])


def test_the_last_collectives_tensor_is_not_left_for_gloos_thread_to_free(oomcast, torch_python):
    """That thread would take the GIL for it, which now and then aborts a job that exits straight afterwards."""
    code = """
import time, weakref, torch, oomcast
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
all_reduce, tensors = torch.distributed.all_reduce, []
def spy(tensor, **options):
    tensors.append(weakref.ref(tensor))
    return all_reduce(tensor, **options)
torch.distributed.all_reduce = spy
for _ in range(2):
    oomcast.should_checkpoint(all_ranks=True)
time.sleep(0.5)
print([each() is not None for each in tensors])
"""
    assert output_of(oomcast, torch_python, code) == "[False, True]\n"


def test_ranks_under_torchrun_see_what_they_would_alone(oomcast, torch_python):
    script = oomcast.folder / "rank.py"
    script.write_text("""
import os, sys, torch
torch.distributed.init_process_group("gloo")
for turn in range(2):
    if turn == torch.distributed.get_rank():
        varying = ("TORCHELASTIC_ERROR_FILE",)
        print(*(f"{name}={value}" for name, value in os.environ.items() if name not in varying), sep="\\n")
        print(sys.path, flush=True)
    torch.distributed.barrier()
torch.distributed.destroy_process_group()
""")
    oomcast.env |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    torchrun = [torch_python, "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={free_port()}"]
    status, output = assert_same_as_alone(oomcast, *torchrun, script)
    assert (status, output.count("WORLD_SIZE=2")) == (0, 6)


def test_a_census_tells_no_function_mode_of_its_calls(oomcast, torch_python):
    code = """
import time, torch
calls, kept = set(), []
class Recorder(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        calls.add(function.__name__)
        return function(*arguments, **keywords or {})
with Recorder():
    for _ in range(300):
        kept.append(torch.ones(250_000)); time.sleep(0.04)
assert calls == {"ones"}, calls
"""
    report, _ = oomcast.watched([torch_python, "-c", code], "--interval", "50ms")
    assert report["findings"][0]["holder"].startswith("kept: list")


def test_the_size_of_a_kept_module_is_that_of_its_parameters(oomcast, torch_python):
    code = """
from torch import nn
from oomcast._hook import objects
objects.read_dict = lambda value: getattr(value, "__dict__", None)
modules = [nn.Sequential(nn.Linear(1024, 1024), nn.GELU(), nn.Linear(1024, 1024)) for _ in range(3)]
print(objects.item_size(modules, list)[0])
"""
    done = oomcast("run", "--", torch_python, "-c", code)
    assert int(done.stdout) == pytest.approx(2 * 1024 * 1024 * 4, rel=0.05), done.stderr
