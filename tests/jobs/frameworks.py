"""Training loops on the stand-ins for TensorFlow and JAX. The first argument names one."""

import subprocess
import sys
import time

MIB = 1 << 20
GIB = 1 << 30


def abandoned_worker():
    from fake_gpu import Scenario

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    worker = subprocess.Popen(["sleep", "30"], **quiet)
    Scenario().hold(worker.pid, GIB)
    print(worker.pid)
    time.sleep(0.5)


def pooled_leak(name, steps="100"):
    import oomcast

    framework = __import__(name)

    def batches():
        for _ in range(int(steps)):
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

    import oomcast

    for _ in range(10):
        oomcast.step()
        oomcast.status()
        time.sleep(0.03)
    print(tensorflow.python.eager.context.fake_state.started, bool(jax._src.xla_bridge._backends))


globals()[sys.argv[1]](*sys.argv[2:])
