"""The GPU example, made to fill 12 GiB in half a minute."""

import pytest
from harness import EXAMPLES, source_line

pytestmark = pytest.mark.long


def watch_example(gpu, *arguments):
    gpu.needs("transformers")
    return gpu.finish(gpu.start([gpu.python, EXAMPLES / "gpu_trainer_leak.py", "--gib", 12, *arguments]))


def test_the_trainer_that_leaks(gpu):
    run = watch_example(gpu, "--minutes", 0.4)
    first, event = run.gpu_warnings()[0], run.report["events"][0]
    gpu.compare("the step of the failure", first["eta_step"], run.gauges()["steps"], "real", rel=0.2)
    top = next(each for each in run.report["findings"] if each["resource"] != "job")
    assert "self.samples.append" in source_line(top)
    assert first["t_s"] < event["t_s"]
    gpu.expect_death(run, "leak", "gpu-oom")


def test_its_twin_without_the_leak(gpu):
    run = watch_example(gpu, "--minutes", 0.25, "--fixed")
    assert (run.status, run.gpu["verdict"], run.gpu_warnings(), run.report["events"]) == (0, "stable", [], [])
