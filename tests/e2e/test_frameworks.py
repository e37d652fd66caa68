"""The frameworks' counters, from the Python hook to the alert, against stand-ins for PyTorch, TensorFlow and JAX."""

import json
import os
import signal
from pathlib import Path

import pytest
from fake_gpu import card, install
from harness import GIB, MIB, job, python, resource, source_line, warnings

TESTS = Path(__file__).resolve().parent.parent
QUICK = 'interval = "50ms"\nloading_time = "1s"\n[gpu]\ninterval = "50ms"\n'


@pytest.fixture
def watch(oomcast, build_dir):
    def run(*arguments, gpus=2, config=QUICK):
        if gpus:
            install(oomcast, build_dir, [card(number) for number in range(gpus)])
        oomcast.configure(config)
        oomcast.env["PYTHONPATH"] = f"{TESTS / 'stand_ins'}:{TESTS / 'support'}"
        command = arguments[0] if isinstance(arguments[0], list) else job("frameworks", *arguments)
        done = oomcast("run", "--json", "report.json", "--", *command)
        report = json.loads((oomcast.folder / "report.json").read_text())
        assert report["notices"] == []
        return report, done

    return run


def gauges(report):
    return {gauge["name"]: gauge["peak"] for gauge in report["gauges"]}


def test_kept_tensors_are_warned_about_within_ten_steps_and_their_line_is_named(watch):
    report, done = watch("kept_outputs", config="")
    first = warnings(report)[0]
    assert first["step"] <= 10
    assert first["growth_bytes_per_step"] == 200 * MIB
    # The card has 15.35 GiB for the pool, of which weights and activations take 5.
    assert first["eta_step"] == pytest.approx(10.35 * GIB / (200 * MIB), abs=4)
    assert resource(report, "gpu0")["labels"]["framework"] == "pytorch"
    top = report["findings"][0]
    assert (top["cause"], top["resource"], top["advice_ids"]) == ("gpu-retention", "gpu0", ["kept-gpu-tensors"])
    assert "outputs.append" in source_line(top)
    assert "Allocated memory" in top["memory_summary"]
    assert done.stdout == "{'enabled': 'state', 'context': 'state', 'stacks': 'python', 'max_entries': 1}\n"


def test_the_step_at_which_a_leak_began_is_named(watch):
    report, _ = watch("kept_outputs", 1, 65, 45, config="")
    first = warnings(report)[0]
    assert 45 < first["step"] <= 55
    assert first["began_step"] == pytest.approx(45, abs=1)


@pytest.mark.parametrize("gpus", [0, 2])
def test_a_memory_fraction_is_the_limit_and_the_error_stays_the_jobs(watch, gpus):
    report, done = watch("kept_outputs", 0.5, 100, gpus=gpus)
    assert resource(report, "gpu0")["limit_bytes"] == 8 * GIB
    assert done.returncode == 1
    assert "OutOfMemoryError: CUDA out of memory. Tried to allocate" in done.stderr
    assert "oomcast/_hook" not in done.stderr
    (event,) = report["events"]
    assert event["kind"] == "gpu-oom"
    assert "8 GiB allowed" in event["detail"]
    assert "Allocated memory" in event["memory_summary"]
    assert gauges(report)["ooms"] == gauges(report)["alloc_retries"] == 1


def test_an_early_peak_does_not_hide_how_high_each_step_goes(watch):
    report, _ = watch("kept_outputs", 1, 40, 0, 15)
    assert resource(report, "gpu0")["eta_step"] == pytest.approx(10.35 * GIB / (200 * MIB), abs=4)


def test_a_cache_that_grows_to_fill_the_card_is_no_leak(watch):
    report, done = watch("filling_cache", config='[gpu]\ninterval = "50ms"\n')
    assert (resource(report, "gpu0")["verdict"], warnings(report), report["findings"]) == ("stable", [], [])
    assert gauges(report)["reserved_bytes"] > 14 * GIB
    assert gauges(report)["steps"] == 80
    assert done.stdout == "{}\n"


def test_fragmentation_is_told_from_retention(watch):
    report, done = watch("fragmenting")
    assert resource(report, "gpu0")["verdict"] == "stable"
    (finding,) = report["findings"]
    assert (finding["cause"], finding["advice_ids"]) == ("gpu-fragmentation", ["expandable-segments"])
    assert "GPU 0 memory in split blocks runs out" in done.stderr
    assert "in pieces that are too small" in report["events"][0]["detail"]


def test_a_job_without_steps_is_watched_too(watch):
    report, _ = watch("inference")
    assert warnings(report)[0]["step"] is None
    assert "outputs.append" in source_line(report["findings"][0])


def test_a_leak_beside_the_frameworks_pool_is_still_seen(watch):
    report, _ = watch("leak_beside_the_pool")
    assert (resource(report, "gpu0")["verdict"], resource(report, "gpu0.outside")["verdict"]) == ("stable", "leak")
    assert report["findings"][0]["advice_ids"] == ["gpu-unseen"]


def test_a_context_on_another_gpu_is_flagged(watch):
    report, done = watch("stray_context")
    (event,) = report["events"]
    assert event["kind"] == "gpu-stray-context"
    assert "holds 400 MiB on GPU 0 and has no tensor there; it works on GPU 1" in done.stderr
    assert "set_device" in event["advice"]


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
    assert [event["kind"] for event in report["events"]] == ["gpu-oom"]
    if name == "tensorflow":
        assert "from_generator(batches)" in source_line(top["generator"])
        assert top["advice_ids"] == ["kept-batches", "preprocess-on-cpu"]


def test_the_hook_starts_no_gpu(watch):
    report, done = watch("never_started")
    assert done.stdout == "False False False\n"
    assert [each["name"] for each in report["resources"]] == ["job"]


def test_several_optimizers_make_one_step(watch):
    code = (
        "import torch\na, b = torch.optim.Optimizer(), torch.optim.Optimizer()\nfor _ in range(25): a.step(); b.step()"
    )
    assert gauges(watch(python(code))[0])["steps"] == 25


def test_a_forked_rank_reports_for_itself(watch):
    code = """
import os, time, torch
if os.fork() == 0:
    weights = torch.cuda.fake_tensor(1 << 30, device=1)
    time.sleep(0.5)
    os._exit(0)
print(os.wait()[0])
"""
    report, done = watch(python(code))
    assert resource(report, f"gpu1/{int(done.stdout)}")["labels"]["framework"] == "pytorch"


def test_a_framework_that_has_changed_costs_a_notice_and_nothing_else(oomcast):
    oomcast.env["PYTHONPATH"] = f"{TESTS / 'stand_ins'}:{TESTS / 'support'}"
    code = "import time, torch; del torch.cuda.memory_stats; torch.cuda.fake_tensor(1); torch.optim.Optimizer().step()"
    report, _ = oomcast.watched(python(code + "; time.sleep(0.3)"))
    (notice,) = report["notices"]
    assert "pytorch.measure: AttributeError" in notice
