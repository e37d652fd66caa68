"""The simulated GPU is worth something only if real PyTorch takes it for a card, and NVML agrees with PyTorch."""

import os
import re
import textwrap

from fake_gpu import CHECKOUT, CONTEXT_BYTES, CUDA_PYTHON, GIB, card, simulate
from harness import MIB, job, python

PRELUDE = f"""
import ctypes, os, subprocess, time
import pytest, torch
MIB, GIB, CONTEXT = {MIB}, {GIB}, {CONTEXT_BYTES}
def take(size, device="cuda"):
    return torch.empty(size, dtype=torch.uint8, device=device)
def smi(query):
    return subprocess.check_output(["nvidia-smi", query, "--format=csv,noheader,nounits"], text=True).splitlines()
def used():
    return [int(mib) * MIB for mib in smi("--query-gpu=memory.used")]
def status(name):
    return next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if line.startswith(name))
"""


def check(oomcast, code, **env):
    oomcast.env |= env
    script = oomcast.folder / "check.py"
    script.write_text(PRELUDE + textwrap.dedent(code))
    done = oomcast.complete(oomcast.spawn([CUDA_PYTHON, script]))
    assert done.returncode == 0, done.stderr


def smi(oomcast, query, style="csv,noheader,nounits"):
    return oomcast.complete(oomcast.spawn(["nvidia-smi", query, f"--format={style}"])).stdout


def test_cards_neighbours_and_running_out(oomcast):
    simulate(oomcast, [card(0), card(1), card(2, compute=[{"pid": 7, "used": 2 * GIB}], unlisted=GIB)])
    check(
        oomcast,
        """
        from fake_gpu import Scenario
        assert torch.cuda.device_count() == 2
        uuids = smi("--query-gpu=uuid")
        assert [f"GPU-{torch.cuda.get_device_properties(i).uuid}" for i in (0, 1)] == [uuids[2], uuids[0]]
        first = take(GIB)
        assert used() == [0, 0, 4 * GIB + CONTEXT]
        assert torch.cuda.mem_get_info() == (11.75 * GIB - CONTEXT, 15.75 * GIB)
        second = take(2 * GIB, "cuda:1")
        assert used() == [2 * GIB + CONTEXT, 0, 4 * GIB + CONTEXT]
        assert torch.tensor([1, 2]).cuda().to("cuda:1").tolist() == [1, 2]

        with pytest.raises(torch.OutOfMemoryError, match="Process 7 has 2.00 GiB.*this process has 1.39 GiB"):
            take(12 * GIB)
        with Scenario().edit() as content:
            content["gpus"][2]["list_status"] = 3
        with pytest.raises(RuntimeError, match="NVML_SUCCESS == r INTERNAL ASSERT FAILED"):
            take(12 * GIB)
        """,
        CUDA_VISIBLE_DEVICES="2,0",
        PYTHONPATH=str(CHECKOUT / "tests" / "support"),
    )


def test_graphs_pools_and_host_memory(oomcast):
    simulate(oomcast, [card(0), card(1)], free_seconds=0.05)
    check(
        oomcast,
        """
        layer, rows = torch.nn.Linear(1024, 1024).cuda(), torch.ones(4096, 1024, device="cuda")
        layer(rows).sum().backward()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = layer(rows)
        graph.replay()
        assert graph.pool() in {segment["segment_pool_id"] for segment in torch.cuda.memory_snapshot()}
        assert used() == [0, torch.cuda.memory_reserved() + CONTEXT]

        allocator = torch.cuda.CUDAPluggableAllocator(
            "libsimulated_allocator.so", "simulated_allocate", "simulated_free"
        )
        pool = torch.cuda.MemPool(allocator.allocator())
        with torch.cuda.use_mem_pool(pool):
            pooled = take(GIB)
        assert [segment["total_size"] for segment in pool.snapshot()] == [GIB]
        assert used() == [0, torch.cuda.memory_reserved() + CONTEXT]

        source, before = torch.ones(MIB // 16), status("VmRSS")
        copies = [source.cuda() for _ in range(256)]
        assert status("VmRSS") - before < 16 * MIB
        before = status("RssShmem")
        pinned = torch.empty(64 * MIB, dtype=torch.uint8, pin_memory=True)
        assert pinned.is_pinned() and not source.is_pinned()
        assert status("RssShmem") - before == pytest.approx(64 * MIB, abs=MIB)

        take(GIB)
        start = time.monotonic()
        torch.cuda.empty_cache()
        assert time.monotonic() - start >= 0.05
        """,
        CUDA_VISIBLE_DEVICES="GPU-00000001",
    )


def test_expandable_segments(oomcast):
    simulate(oomcast, [card()])
    check(
        oomcast,
        """
        kept = [take(GIB) for _ in range(4)]
        assert [segment["is_expandable"] for segment in torch.cuda.memory_snapshot()] == [True]
        assert used() == [torch.cuda.memory_reserved() + CONTEXT]
        with pytest.raises(torch.OutOfMemoryError):
            take(12 * GIB)
        del kept
        torch.cuda.empty_cache()
        assert used() == [CONTEXT]
        """,
        PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True",
    )


def test_the_asynchronous_allocator(oomcast):
    simulate(oomcast, [card()])
    check(
        oomcast,
        """
        kept = take(4 * GIB)
        assert torch.cuda.get_allocator_backend() == "cudaMallocAsync"
        assert torch.cuda.memory_allocated() == torch.cuda.memory_reserved() == 4 * GIB
        assert used() == [4 * GIB + CONTEXT]
        with pytest.raises(torch.OutOfMemoryError, match="Allocation on device"):
            take(12 * GIB)
        del kept
        torch.cuda.empty_cache()
        assert used() == [CONTEXT]
        """,
        PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync",
    )


def test_a_process_takes_memory_from_the_others_until_it_ends(oomcast):
    simulate(oomcast, [card()])
    neighbour = oomcast.spawn(job("cuda", 10 * 1024, 0, 600))
    assert neighbour.stdout.readline() == "ready\n"
    listed = smi(oomcast, "--query-compute-apps=pid,used_memory", "csv")
    assert listed == f"pid, used_gpu_memory [MiB]\n{neighbour.pid}, 10640 MiB\n"
    assert "CUDA error 2" in oomcast.complete(oomcast.spawn(job("cuda", 10 * 1024, 0, 0))).stderr

    neighbour.kill()
    os.waitid(os.P_PID, neighbour.pid, os.WEXITED | os.WNOWAIT)
    row = smi(oomcast, "--query-gpu=timestamp,index,name,memory.used,memory.free,memory.total,temperature.gpu")
    assert re.fullmatch(r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{3}, 0, Fake A1, 0, 16128, 16384, 64\n", row)


def test_mapped_memory_is_shared_by_the_libraries_and_not_by_a_forked_child(oomcast):
    simulate(oomcast, [card()])
    code = """
        import os, sys
        from ctypes import CDLL, byref, c_int, c_uint64
        driver, runtime = CDLL("libcuda.so.1"), CDLL("libcudart.so.13")
        address, handle, size, none = c_uint64(), c_uint64(), c_uint64(1 << 30), c_uint64()
        on_device_0, attributes = (c_int * 8)(1, 0, 1, 0), (c_int * 64)()
        assert driver.cuMemAddressReserve(byref(address), size, none, none, none) == 0
        assert driver.cuMemCreate(byref(handle), size, on_device_0, none) == 0
        assert driver.cuMemMap(address, size, none, handle, none) == driver.cuMemRelease(handle) == 0
        assert runtime.cudaPointerGetAttributes(attributes, address) == 0 and attributes[0] == 2
        if os.fork() == 0:
            print("ready", flush=True)
        sys.stdin.read()
    """
    parent = oomcast.spawn(python(textwrap.dedent(code)))
    assert parent.stdout.readline() == "ready\n", parent.stderr.read()
    assert smi(oomcast, "--query-compute-apps=pid,used_memory") == f"{parent.pid}, 1424\n"
    parent.kill()
    parent.wait()
    assert smi(oomcast, "--query-compute-apps=pid,used_memory") == ""
    parent.stdin.close()
