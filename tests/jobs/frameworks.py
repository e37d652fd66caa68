"""Training loops on the stand-in frameworks. The first argument names one."""

import os
import subprocess
import sys
import time

MIB = 1 << 20
GIB = 1 << 30


def train(steps, each_step, pause=0.03):
    import torch

    optimizer = torch.optim.Optimizer()
    weights = torch.cuda.fake_tensor(2 * GIB)
    for step in range(steps):
        activations = torch.cuda.fake_tensor(3 * GIB)
        each_step(step)
        time.sleep(pause)
        del activations
        optimizer.step()
    return weights


def kept_outputs(fraction="1", steps="30", first="0", early_gib="0"):
    import torch

    outputs = []

    def each_step(step):
        if step >= int(first):
            outputs.append(torch.cuda.fake_tensor(200 * MIB))

    torch.cuda.set_per_process_memory_fraction(float(fraction))
    torch.cuda.fake_tensor(int(early_gib) * GIB)
    train(int(steps), each_step)
    print(torch._C.fake_history)


def filling_cache():
    import torch

    train(80, lambda step: torch.cuda.fake_tensor(step * 128 * MIB))
    print(torch._C.fake_history)


def fragmenting():
    import torch

    train(100, lambda _: torch.cuda.memory.fake_split.update({0: 200 * MIB}))


def inference():
    import torch

    outputs = []
    for _ in range(150):
        outputs.append(torch.cuda.fake_tensor(64 * MIB))
        torch.cuda.fake_tensor(GIB)
        time.sleep(0.03)


def leak_beside_the_pool():
    import torch
    from fake_gpu import Scenario

    train(130, lambda step: Scenario().hold(os.getpid(), 6 * GIB + step * 50 * MIB))
    assert torch.cuda.is_initialized()


def stray_context():
    import torch
    from fake_gpu import Scenario

    Scenario().hold(os.getpid(), 400 * MIB, "0")
    weights = torch.cuda.fake_tensor(GIB, device=1)
    time.sleep(3)
    del weights


def abandoned_worker():
    from fake_gpu import Scenario

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    worker = subprocess.Popen(["sleep", "30"], **quiet)
    Scenario().hold(worker.pid, GIB)
    print(worker.pid)
    time.sleep(0.5)


def pooled_leak(name):
    import oomcast

    framework = __import__(name)

    def batches():
        while True:
            yield framework.fake_allocate(200 * MIB)

    for _ in framework.data.Dataset.from_generator(batches) if name == "tensorflow" else batches():
        with oomcast.phase("training"):
            time.sleep(0.02)
        with oomcast.phase("validation"):
            framework.fake_allocate(400 * MIB)
            time.sleep(0.02)
        oomcast.step()


def never_started():
    import jax
    import tensorflow
    import torch

    import oomcast

    for _ in range(10):
        torch.optim.Optimizer().step()
        oomcast.status()
        time.sleep(0.03)
    started = torch.cuda.is_initialized(), tensorflow.python.eager.context.fake_state.started
    print(*started, bool(jax._src.xla_bridge._backends))


globals()[sys.argv[1]](*sys.argv[2:])
