"""The frameworks' counters, from the Python hook to the alert, against stand-ins for TensorFlow and JAX."""

import json
import os
import signal
from pathlib import Path

import pytest
from fake_gpu import card, install
from harness import GIB, job, resource, source_line, warnings

TESTS = Path(__file__).resolve().parent.parent
QUICK = 'interval = "50ms"\nloading_time = "1s"\n[gpu]\ninterval = "50ms"\n'


@pytest.fixture
def watch(oomcast, build_dir):
    def run(*arguments, gpus=2, config=QUICK):
        if gpus:
            install(oomcast, build_dir, [card(number) for number in range(gpus)])
        oomcast.configure(config)
        oomcast.env["PYTHONPATH"] = f"{TESTS / 'stand_ins'}:{TESTS / 'support'}"
        done = oomcast("run", "--json", "report.json", "--", *job("frameworks", *arguments))
        report = json.loads((oomcast.folder / "report.json").read_text())
        assert report["notices"] == []
        return report, done

    return run


def test_a_worker_that_is_left_holding_memory_is_flagged(watch):
    report, done = watch("abandoned_worker")
    os.kill(int(done.stdout), signal.SIGKILL)
    (event,) = report["events"]
    assert event["detail"] == f"pid {int(done.stdout)} (sleep) holds 1 GiB on GPU 0 after the job has ended"
    assert "persistent_workers" in event["advice"]


@pytest.mark.parametrize(("name", "pool"), [("tensorflow", 14 * GIB), ("jax", 12 * GIB)])
def test_a_leak_inside_a_pool_is_seen_with_its_phase(watch, name, pool):
    report, done = watch("pooled_leak", name, gpus=0)
    assert done.returncode == 1
    assert resource(report, "gpu0")["limit_bytes"] == pool
    assert warnings(report)[0]["step"] <= 10
    top = report["findings"][0]
    assert (top["cause"], top["framework"], top["phase"]) == ("gpu-retention", name, "validation")
    assert [(each["kind"], each["cause"], each["caught"]) for each in report["events"]] == [("gpu-oom", "leak", False)]
    if name == "tensorflow":
        assert "from_generator(batches)" in source_line(top["generator"])
        assert top["advice_ids"] == ["kept-batches", "preprocess-on-cpu"]


def test_the_hook_starts_no_gpu(watch):
    report, done = watch("never_started")
    assert done.stdout == "False False\n"
    assert [each["name"] for each in report["resources"]] == ["job"]
