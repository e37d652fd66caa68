"""What is said when an allocation fails, on PyTorch's real allocator."""

import pytest
from harness import MIB, job, source_line


@pytest.mark.parametrize("settings", ["", "expandable_segments:True"])
def test_a_leak_from_the_warning_to_the_error(gpu, settings):
    gpu.oomcast.env["PYTORCH_CUDA_ALLOC_CONF"] = settings
    run = gpu.watch("kept_outputs")
    first, top = run.gpu_warnings()[0], run.report["findings"][0]
    assert first["step"] <= 10
    gpu.compare("growth in MiB per step", first["growth_bytes_per_step"] / MIB, gpu.unit / MIB, "the job", rel=0.01)
    gpu.compare("the step of the failure", first["eta_step"], run.printed()["step"], "real", abs=4)
    assert run.gpu["labels"]["framework"] == "pytorch"
    assert (top["cause"], top["advice_ids"]) == ("gpu-retention", ["kept-gpu-tensors"])
    assert "torch.empty" in source_line(top)
    assert "GPU 0 pid" not in run.stderr
    assert "Allocated memory" in top["memory_summary"]
    assert "Allocated memory" in run.report["events"][0]["memory_summary"]
    gpu.expect_death(run, "leak", "gpu-oom")


def test_the_figures_are_those_of_the_moment_and_not_of_the_last_sample(gpu):
    gpu.expect_death(gpu.watch("spike"), "full", "gpu-oom")


@pytest.mark.long
@pytest.mark.simulated
@pytest.mark.parametrize("name", ["in_backward", "spawned_rank", "raises_the_first_again"])
def test_wherever_the_error_is_raised(gpu, name):
    gpu.expect_death(gpu.watch(name), "full", "gpu-oom")


def test_a_request_that_no_card_of_this_size_could_meet(gpu):
    gpu.expect_death(gpu.watch("too_large", 100), "oversized-request", "gpu-oom-oversized-request")


def test_a_cache_in_pieces(gpu):
    gpu.expect_death(gpu.watch("fragmented"), "fragmentation", "gpu-oom-fragmentation")


def test_a_neighbour_that_holds_half_the_card(gpu):
    neighbour = gpu.oomcast.spawn(job("cuda", 40 * gpu.unit // MIB, 0, 120))
    assert neighbour.stdout.readline() == "ready\n"
    gpu.expect_death(gpu.watch("too_large", 30), "other-process", "gpu-oom-other-process")


def test_a_batch_size_finder_is_recorded_and_nobody_is_told(gpu):
    run = gpu.watch("caught", "train")
    (event,) = run.report["events"]
    assert (run.status, event["kind"], event["caught"], event["advice"]) == (0, "gpu-oom", True, None)
    assert "the last of 3 such errors" in event["detail"]
    gpu.expect_pytorchs_figures(event, run.stdout)
    assert ("GPU-OOM" in run.stderr, run.gpu_warnings()) == (False, [])
    assert gpu.oomcast.json("report")["events"] == [event]
    assert gpu.oomcast.json("explain", "output.txt")["problems"] == []


@pytest.mark.simulated
@pytest.mark.parametrize(("then", "stages"), [("train", []), ("die", ["died"])])
def test_only_a_death_reaches_the_channels(gpu, web, then, stages):
    gpu.watch("caught", then, flags=["--notify", web.url()])
    assert [post["stage"] for post in web.posts() if post["kind"] == "gpu"] == stages


@pytest.mark.long
def test_a_death_soon_after_a_caught_error_has_its_own_event(gpu):
    run = gpu.watch("caught", "die")
    assert [event["caught"] for event in run.report["events"]] == [True, False]
    gpu.expect_death(run, "full", "gpu-oom")


@pytest.mark.long
@pytest.mark.simulated
@pytest.mark.parametrize(("then", "has_gone_on"), [("exit", False), ("save and exit", False), ("other error", True)])
def test_a_job_that_catches_the_error_and_then_fails(gpu, then, has_gone_on):
    assert [event["caught"] for event in gpu.watch("caught", then).report["events"]] == [has_gone_on]


@pytest.mark.long
@pytest.mark.simulated
def test_a_job_that_tries_again_in_a_new_process_has_gone_on(gpu):
    assert [event["caught"] for event in gpu.watch("retry_in_new_process").report["events"]] == [True]


@pytest.mark.simulated
def test_an_error_that_the_job_got_past_is_not_blamed_for_its_death(gpu):
    run = gpu.watch("fallback")
    assert [event["caught"] for event in run.report["events"]] == [True]
    for result in (run.report, gpu.oomcast.json("explain", "output.txt")):
        assert (result["problems"], "bad label" in result["unexplained"]["evidence"]) == ([], True)


def test_cudnns_search_for_a_plan(gpu):
    gpu.needs_real_card("the simulated GPU has no cuDNN")
    run = gpu.watch("plan_search")
    assert (run.status, "GPU-OOM" in run.stderr) == (0, False)
    assert [event["caught"] for event in run.report["events"]] == [True] * bool(run.printed()["ooms"])


@pytest.mark.simulated
def test_where_nvml_refuses_pytorch_as_on_mig(gpu):
    with gpu.scenario.edit() as content:
        content["gpus"][0]["list_status"] = 4
    run = gpu.watch("too_large", 70, notices=1)
    assert "NVML_SUCCESS == r INTERNAL ASSERT FAILED" in run.stderr
    assert [(event["kind"], event["caught"]) for event in run.report["events"]] == [("gpu-oom", False)]
    assert run.report["problems"][0]["kind"] == "gpu-oom"
