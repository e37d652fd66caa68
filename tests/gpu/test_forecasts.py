"""Counters, limits and causes, on PyTorch's real allocator."""

import csv

import pytest
from fake_gpu import card, simulate
from harness import MIB, resource, shows_no_leak, source_line

QUICK = 'interval = "50ms"\nloading_time = "1s"\n[gpu]\ninterval = "50ms"\n'


def test_counters_agree_with_pytorchs(gpu):
    run = gpu.watch("steady")
    ours, theirs = run.gauges("last"), run.printed()
    for name, key in (
        ("reserved_bytes", "reserved_bytes.all.current"),
        ("peak_allocated_bytes", "allocated_bytes.all.peak"),
    ):
        gpu.compare(f"{name} in MiB", ours[name] / MIB, theirs[key] / MIB, "memory_stats", rel=0)
    assert shows_no_leak(run.gpu)
    assert (run.gauges()["steps"], run.gpu_warnings()) == (30, [])


@pytest.mark.long
def test_a_memory_fraction_is_the_limit(gpu):
    run = gpu.watch("kept_outputs", 0.5)
    gpu.compare("the limit in MiB", run.gpu["limit_bytes"] / MIB, 40 * gpu.unit / MIB, "half the card", rel=0.03)
    assert "allowed" in run.report["events"][0]["detail"]
    gpu.expect_death(run, "leak", "gpu-oom")


@pytest.mark.parametrize("job", ["leak_beside_holes", "leak_beside_a_graph"])
def test_cache_that_the_leak_cannot_use_is_not_counted_as_room(gpu, job):
    run = gpu.watch(job)
    gpu.compare("the step of the failure", run.gpu_warnings()[0]["eta_step"], run.printed()["step"], "real", abs=4)
    gpu.expect_death(run, "leak", "gpu-oom")


@pytest.mark.long
@pytest.mark.simulated
def test_cache_that_it_can_use_is(gpu):
    run = gpu.watch("leak_into_a_hole")
    assert run.gpu_warnings()[0]["eta_step"] == pytest.approx(run.printed()["step"], abs=4)


@pytest.mark.long
@pytest.mark.simulated
def test_the_step_at_which_a_leak_began_is_named(gpu):
    first = gpu.watch("kept_outputs", 1, 65, 45).gpu_warnings()[0]
    assert 45 < first["step"] <= 55
    assert first["began_step"] == pytest.approx(45, abs=1)


@pytest.mark.long
@pytest.mark.simulated
def test_gradients_that_come_and_go_withdraw_no_warning(gpu):
    gpu.oomcast.configure(QUICK)
    alerts = gpu.watch("leak_with_gradients").gpu["alerts"]
    assert (alerts[0]["step"], "resolved" in [each["level"] for each in alerts]) == (8, False)
    rows = csv.DictReader(gpu.oomcast("report", "--csv").stdout.splitlines())
    levels = [int(row["used_bytes"]) for row in rows if row["resource"] == "gpu0" and 5 < int(row["step"] or 0) < 30]
    assert len(levels) > 30
    assert levels == sorted(levels)


@pytest.mark.long
@pytest.mark.simulated
def test_an_early_peak_does_not_hide_how_high_each_step_goes(gpu):
    gpu.oomcast.configure(QUICK)
    run = gpu.watch("kept_outputs", 1, 40, 0, 75)
    assert run.gpu["eta_step"] == pytest.approx(52, abs=4)


@pytest.mark.long
def test_a_cache_that_grows_to_fill_the_card_is_no_leak(gpu):
    run = gpu.watch("filling_cache", flags=["--interval", "200ms"])
    assert (run.gpu["verdict"], run.gpu_warnings()) == ("stable", [])
    assert run.gauges()["alloc_retries"] > 0, "the cache never filled the card"


@pytest.mark.long
@pytest.mark.simulated
def test_fragmentation_that_grows_is_told_from_retention(gpu):
    gpu.oomcast.configure(QUICK)
    run = gpu.watch("fragmenting")
    assert run.side_series(".split")["verdict"] == "leak"
    assert "GPU 0 memory in split blocks runs out" in run.stderr
    assert [each["cause"] for each in run.report["findings"] if each["resource"] != "job"] == ["gpu-fragmentation"]
    gpu.expect_death(run, "fragmentation", "gpu-oom-fragmentation")


@pytest.mark.simulated
def test_a_job_without_steps_is_watched_too_and_its_snapshots_import_nothing(gpu):
    gpu.oomcast.configure(QUICK)
    run = gpu.watch("inference")
    assert run.gpu_warnings()[0]["step"] is None
    assert run.printed() == {"has_compiler": False}
    assert "torch.empty" in source_line(run.report["findings"][0])


def test_a_leak_beside_the_pool_is_still_seen(gpu):
    gpu.oomcast.configure(QUICK)
    run = gpu.watch("leak_beside_the_pool")
    assert (run.gpu["verdict"], run.side_series(".outside")["verdict"]) == ("stable", "leak")
    assert run.report["findings"][0]["advice_ids"] == ["gpu-unseen"]


def test_memory_that_is_unmapped_behind_pytorchs_back_is_not_counted(gpu):
    run = gpu.watch("asleep", flags=["--interval", "200ms"])
    assert run.gauges()["reserved_bytes"] >= 90 * gpu.unit
    assert run.gpu["peak_bytes"] < 55 * gpu.unit
    assert (run.status, run.gpu_warnings()) == (0, [])


def test_pinned_memory_is_not_taken_for_files_in_dev_shm(gpu):
    gpu.oomcast.configure(QUICK)
    top = gpu.watch("pinned").report["findings"][0]
    assert (top["cause"], top["advice_ids"]) == ("shared-memory", ["pinned-memory"])
    assert "pin_memory=True" in source_line(top)


@pytest.mark.long
def test_the_users_line_is_found_in_the_middle_of_lightnings_stack(gpu):
    gpu.needs("lightning")
    top = next(each for each in gpu.watch("under_lightning").report["findings"] if each["resource"] != "job")
    assert (top["function"], "self.outputs.append" in source_line(top)) == ("training_step", True)


@pytest.mark.simulated
@pytest.mark.parametrize(("job", "steps"), [("zero_3", 100), ("two_optimizers", 25)])
def test_several_calls_of_optimizers_make_one_step(gpu, job, steps):
    assert gpu.watch(job).gauges()["steps"] == steps


@pytest.mark.simulated
def test_the_card_that_leaks_is_named_as_the_driver_numbers_it(gpu):
    simulate(gpu.oomcast, [card(0), card(1), card(2)])
    gpu.oomcast.env["CUDA_VISIBLE_DEVICES"] = "2,0"
    report = gpu.watch("on_two_cards").report
    assert (resource(report, "gpu0")["verdict"], resource(report, "gpu2")["verdict"]) == ("leak", "stable")


@pytest.mark.long
@pytest.mark.simulated
def test_a_context_on_another_gpu_is_flagged(gpu):
    simulate(gpu.oomcast, [card(0), card(1)])
    del gpu.oomcast.env["CUDA_VISIBLE_DEVICES"]
    gpu.oomcast.configure(QUICK)
    run = gpu.watch("stray_context")
    (event,) = run.report["events"]
    assert event["kind"] == "gpu-stray-context"
    assert "holds 400 MiB on GPU 0 and has no tensor there; it works on GPU 1" in run.stderr
    assert "set_device" in event["advice"]


@pytest.mark.long
@pytest.mark.simulated
def test_a_forked_rank_reports_for_itself(gpu):
    run = gpu.watch("forked_rank", flags=["--interval", "50ms"])
    assert run.side_series(f"/{run.printed()['pid']}")["labels"]["framework"] == "pytorch"
