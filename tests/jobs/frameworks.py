"""Training loops on the stand-ins for TensorFlow and JAX. The first argument names one."""

import subprocess
import sys
import time

from pacing import wait_for_test

MIB = 1 << 20
GIB = 1 << 30


def abandoned_worker():
    from fake_gpu import Scenario

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    worker = subprocess.Popen(["sleep", "120"], **quiet)
    Scenario().hold(worker.pid, GIB)
    print(worker.pid)
    wait_for_test("stop")


def wait_until_seen(resource, used):
    """Keeps the job from running ahead of the watcher."""
    import oomcast

    while (status := oomcast.status()).resource != resource or status.used_bytes < used:
        time.sleep(0.01)


def pooled_leak(name, steps="100", pace="free"):
    """It runs out of memory within 24 steps. With the pace `watched`, the watcher sees every one of them."""
    import oomcast

    framework = __import__(name)

    def batches():
        for _ in range(int(steps)):
            yield framework.fake_allocate(200 * MIB)

    dataset = framework.data.Dataset.from_generator(batches) if name == "tensorflow" else batches()
    for step, _ in enumerate(dataset, 1):
        with oomcast.phase("training"):
            time.sleep(0.02)
        with oomcast.phase("validation"):
            framework.fake_allocate(400 * MIB)
            time.sleep(0.02)
        oomcast.step()
        if pace == "watched":
            wait_until_seen("gpu0", step * 600 * MIB)


def never_started():
    import jax
    import tensorflow

    import oomcast

    wait_until_seen("job", 1)
    for _ in range(10):
        oomcast.step()
        oomcast.status()
        time.sleep(0.03)
    print(tensorflow.python.eager.context.fake_state.started, bool(jax._src.xla_bridge._backends))


globals()[sys.argv[1]](*sys.argv[2:])
