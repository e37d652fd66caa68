"""Evaluation and serving, which have batches but no optimizer."""

from itertools import pairwise

import pytest


@pytest.mark.parametrize("before", ["nothing", "training", "compiling"])
def test_batches_are_counted_soon_after_memory_begins_to_rise(gpu, before):
    run = gpu.watch("evaluation", before)
    sent = run.printed()
    assert 20 <= sent["batches"] <= 45
    assert not sent["looped"]
    assert any(sent["hooked"]) == (before != "compiling")
    assert {later - earlier for earlier, later in pairwise(sent["levels"][-15:])} <= {0, gpu.unit}


@pytest.mark.long
def test_a_steady_job_is_not_hooked_after_its_start(gpu):
    run = gpu.watch("evaluation", "nothing", 0, 90)
    assert not any(run.printed()["hooked"][-10:])
    assert run.gpu_warnings() == []


def test_a_leak_without_an_optimizer_is_forecast_by_the_batch(gpu):
    run = gpu.watch("evaluation", "nothing", 1, 60)
    assert run.gpu_warnings()[0]["growth_bytes_per_step"] == pytest.approx(gpu.unit, rel=0.1)
    assert run.report["findings"][0]["phase"] == "evaluation"
