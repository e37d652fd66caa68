"""JAX's pool, where JAX has a GPU. The simulated one cannot run it."""

import pytest
from harness import MIB

LEAK = """
import os, sys, time, jax, oomcast
if jax.default_backend() != "gpu":
    sys.exit(77)
kept = []
while True:
    with oomcast.phase("validation"):
        kept.append(jax.numpy.ones(int(os.environ["GPU_UNIT_BYTES"]) // 4).block_until_ready())
    oomcast.step()
    print(len(kept), flush=True)
    time.sleep(0.08)
"""


def test_a_leak_inside_the_pool(gpu):
    gpu.needs("jax")
    run = gpu.finish(gpu.start([gpu.python, "-c", LEAK]))
    if run.status == 77:
        pytest.skip("this JAX has no GPU backend")
    first, top = run.gpu_warnings()[0], run.report["findings"][0]
    assert (top["cause"], top["framework"], top["phase"]) == ("gpu-retention", "jax", "validation")
    gpu.compare("growth in MiB per step", first["growth_bytes_per_step"] / MIB, gpu.unit / MIB, "the job", rel=0.05)
    gpu.compare("the step of the failure", first["eta_step"], run.printed(), "real", abs=4)
    (event,) = run.report["events"]
    assert (event["kind"], event["cause"], event["caught"]) == ("gpu-oom", "leak", False)
    gpu.compare("requested MiB", event["requested_bytes"] / MIB, gpu.unit / MIB, "the job", rel=0.01)
