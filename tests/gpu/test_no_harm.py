"""The hook leaves a job on PyTorch's real allocator as it would be alone."""

import pytest
from harness import source_line

# The hook reads the allocator four times in each interval, so it meets every moment that matters.
OFTEN = ["--interval", "20ms"]


def expect_the_drivers_figures(run, reason):
    (notice,) = run.report["notices"]
    assert notice == f"PyTorch's GPU counters cannot be read, since {reason}; the driver's figures are used"
    assert run.stderr.count("cannot be read") == 1
    assert run.gpu["peak_bytes"] > 0


def test_importing_pytorch_starts_no_gpu(gpu):
    run = gpu.watch("never_started")
    assert run.printed() == {"started": False}
    assert [each["name"] for each in run.report["resources"]] == ["job"]


def test_an_allocator_that_takes_the_gil_does_not_deadlock(gpu):
    run = gpu.watch("python_pool", flags=OFTEN, notices=1)
    expect_the_drivers_figures(run, "the job uses a pluggable allocator")
    assert run.status == 0
    assert run.gpu["peak_bytes"] > 40 * gpu.unit


@pytest.mark.long
@pytest.mark.simulated
def test_a_pluggable_allocator_in_place_of_pytorchs(gpu):
    run = gpu.watch("pluggable", notices=1)
    expect_the_drivers_figures(run, "the job uses a pluggable allocator")
    assert (run.status, run.gauges()["steps"]) == (0, 40)


@pytest.mark.long
@pytest.mark.simulated
def test_allocations_that_fail_in_several_threads(gpu):
    run = gpu.watch("failing_threads")
    assert (run.status, run.printed()) == (0, {"is_as_before": True})


@pytest.mark.long
def test_torch_compile_makes_the_same_graphs_around_the_calls_that_the_hook_hears_of(gpu):
    assert gpu.watch("compiled").printed() == gpu.watch("compiled", flags=["--no-hook"]).printed()


def test_cuda_malloc_async(gpu):
    gpu.oomcast.env["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"
    run = gpu.watch("kept_outputs", notices=1)
    expect_the_drivers_figures(run, "the job uses the cudaMallocAsync allocator")
    (event,) = run.report["events"]
    assert (event["kind"], event["caught"]) == ("gpu-oom", False)
    assert event["requested_bytes"] == pytest.approx(gpu.unit, rel=0.01)


@pytest.mark.long
@pytest.mark.simulated
def test_a_version_that_has_changed_costs_one_plain_notice(gpu):
    del gpu.oomcast.env["OOMCAST_DEBUG_HOOK"]
    run = gpu.watch("changed_version", notices=1)
    expect_the_drivers_figures(run, "this version does not answer as oomcast expects")
    assert (run.status, "Error" in run.stderr) == (0, False)


@pytest.mark.simulated
def test_nothing_is_read_while_empty_cache_has_the_mutex(gpu):
    with gpu.scenario.edit() as content:
        content["free_seconds"] = 1.5
    reads = gpu.watch("reads_during_empty_cache", flags=OFTEN).printed()
    assert reads["during"] == 0
    assert reads["after"] > 0


@pytest.mark.long
@pytest.mark.simulated
def test_the_history_is_switched_by_one_thread_and_its_level_falls_first(gpu):
    run = gpu.watch("history_switches", flags=["--interval", "200ms"])
    threads, *switches = zip(*run.printed()["calls"], strict=True)
    assert switches == [("state", "state", None), ("state", None, "all")]
    assert len(set(threads) - {run.printed()["main"]}) == len(set(threads)) == 1
    assert (run.printed()["enabled"], "callback" in run.stderr) == (False, False)


def test_a_job_that_starts_its_own_history_gets_all_of_it(gpu):
    run = gpu.watch("own_history", "python", 25)
    printed = run.printed()
    assert (printed["allocations"], printed["annotations"]) == (49, 50)
    assert "callback" not in run.stderr
    # A snapshot's options end with whether to copy the log of events.
    assert printed["snapshots"]
    assert not any(options[-1] for options in printed["snapshots"])
    assert "torch.empty" in source_line(run.report["findings"][0])


@pytest.mark.long
@pytest.mark.simulated
def test_no_snapshot_is_taken_of_a_history_with_cpp_stacks(gpu):
    run = gpu.watch("own_history", "all", 0)
    assert (run.gpu["verdict"], run.printed()["snapshots"]) == ("leak", [])


@pytest.mark.long
@pytest.mark.simulated
def test_nor_of_more_blocks_than_can_be_read_quickly(gpu):
    run = gpu.watch("many_blocks")
    assert (run.gpu["verdict"], run.printed()["snapshots"]) == ("leak", 0)


def test_a_rank_under_torchrun_computes_the_same_losses(gpu):
    gpu.needs_real_card("the simulated GPU has no NCCL, and computes nothing")
    command = [gpu.python, "-m", "torch.distributed.run", "--standalone", *gpu.job("convolutions_with_nccl")[1:]]
    alone = gpu.oomcast.complete(gpu.oomcast.spawn(command))
    run = gpu.finish(gpu.start(command))
    assert (run.status, run.stdout) == (0, alone.stdout)
    assert (run.gauges()["steps"], run.gpu["labels"]["framework"], run.gpu_warnings()) == (100, "pytorch", [])
