"""What the Python hook reports of the frameworks' counters, against stand-ins for TensorFlow and JAX."""

import json
import os
import signal

import pytest
from fake_gpu import card, install
from harness import GIB, JOBS, LiveRun, figure, job, resource, source_line


def run_to_the_end(oomcast, *arguments):
    oomcast.configure('interval = "20ms"\n[gpu]\ninterval = "50ms"\n')
    oomcast.env["PYTHONPATH"] = str(JOBS.parent / "stand_ins")
    done = oomcast("run", "--json", "report.json", "--", *job("frameworks", *arguments))
    report = json.loads((oomcast.folder / "report.json").read_text())
    assert report["notices"] == []
    return report, done


def test_a_worker_that_is_left_holding_memory_is_flagged(oomcast, build_dir):
    install(oomcast, build_dir, [card(0), card(1)])
    run = LiveRun(oomcast, job("frameworks", "abandoned_worker"), "--interval", "50ms")
    run.until(lambda report: figure(report, "gpu0", "used_bytes") == GIB)
    (event,) = run.finish()["events"]
    worker = int(run.done.stdout)
    os.kill(worker, signal.SIGKILL)
    assert event["detail"] == f"pid {worker} (sleep) holds 1 GiB on GPU 0 after the job has ended"
    assert "persistent_workers" in event["advice"]
    assert run.report["notices"] == []


@pytest.mark.parametrize(("name", "pool"), [("tensorflow", 14 * GIB), ("jax", 12 * GIB)])
def test_a_pool_is_reported_with_its_phases_and_its_failure(oomcast, name, pool):
    report, done = run_to_the_end(oomcast, "pooled_leak", name, 100, "watched")
    assert done.returncode == 1
    assert resource(report, "gpu0")["limit_bytes"] == pool
    assert [(event["kind"], event["caught"]) for event in report["events"]] == [("gpu-oom", False)]
    top = next(finding for finding in report["findings"] if finding["resource"] == "gpu0")
    assert (top["framework"], top["phase"]) == (name, "validation")
    if name == "tensorflow":
        assert "from_generator(batches)" in source_line(top["generator"])


def test_the_hook_starts_no_gpu(oomcast, build_dir):
    install(oomcast, build_dir, [card(0), card(1)])
    report, done = run_to_the_end(oomcast, "never_started")
    assert done.stdout == "False False\n"
    assert [each["name"] for each in report["resources"]] == ["job"]
