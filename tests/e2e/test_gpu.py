"""What is collected from NVML's binary interface, against the fake driver."""

import csv
import os
import time

import pytest
from fake_gpu import CORRECTED_ECC, UNCORRECTED_ECC, XID, card, install
from harness import GIB, MIB, LiveRun, descendant, figure, job, resource, wait_for

NEIGHBOUR = os.getpid()
FOREIGN_PID = 4_194_303


@pytest.fixture
def driver(oomcast, build_dir):
    return lambda *gpus, **settings: install(oomcast, build_dir, list(gpus), **settings)


def gpu_names(report):
    return sorted(each["name"] for each in report["resources"] if each["kind"] == "gpu" and not each["part_of"])


def event_kinds(report):
    return [event["kind"] for event in report["events"]]


def start_on_gpu(oomcast, *arguments, gpus=("gpu0",)):
    """Starts a job that holds 2 GiB, and waits until it has been seen on each of `gpus` several times."""
    run = LiveRun(oomcast, job("gpu", *arguments))
    run.until(lambda report: all((figure(report, name, "points") or 0) >= 3 for name in gpus))
    return run


def test_a_neighbours_memory_is_not_the_jobs_and_comes_off_its_limit(oomcast, driver):
    driver(card(compute=[{"pid": NEIGHBOUR, "used": 6 * GIB}]))
    report = start_on_gpu(oomcast).finish()
    gpu = resource(report, "gpu0")
    assert (gpu["peak_bytes"], gpu["limit_bytes"]) == (2 * GIB, 9.75 * GIB)
    assert {each["name"] for each in report["resources"]} == {"job", "gpu0", f"gpu0/{report['run']['pid']}"}


def test_an_allocation_between_two_calls_to_the_driver_does_not_change_the_limit(oomcast, driver):
    driver(card(compute=[]), growth={"calls": 29, "bytes": 16 * MIB})
    run = start_on_gpu(oomcast)
    # The growth comes at another call of each round, so this many rounds put it between every two calls.
    run.until(lambda report: figure(report, "gpu0", "points") >= 50)
    run.finish()
    rows = csv.DictReader(oomcast("report", "--csv").stdout.splitlines())
    assert {int(row["limit_bytes"]) for row in rows if row["resource"] == "gpu0"} == {15.75 * GIB}


def test_no_driver_is_one_line(oomcast, driver):
    driver(init_status=9)
    run = LiveRun(oomcast, ["cat"])
    run.until(lambda report: "gpu_problem" in report["environment"])
    run.finish()
    (line,) = [line for line in run.stderr.splitlines() if "NVIDIA" in line or "GPU" in line]
    assert line == "  GPUs: not watched; no NVIDIA driver"


def test_several_gpus_with_their_gauges(oomcast, driver):
    driver(card(0), card(1), card(2, handle_status=4), card(3, name="Fake B2"))
    run = start_on_gpu(oomcast, "--on", 0, 3, gpus=["gpu0", "gpu3"])
    report = run.finish()
    assert report["environment"]["gpus"] == "2 x Fake A1, 1 x Fake B2"
    assert gpu_names(report) == ["gpu0", "gpu3"]
    assert resource(report, "gpu3")["labels"] == {"model": "Fake B2", "scope": "job", "uuid": "GPU-00000003-fake"}
    gauges = {gauge["name"]: gauge["last"] for gauge in report["gauges"] if gauge["resource"] == "gpu3"}
    assert gauges == {"device_used_bytes": 2 * GIB, "temperature_c": 64, "utilization_percent": 87}


@pytest.mark.parametrize(
    ("version", "entry_bytes"), [("current", 24), ("535.54", 32), ("535.98", 24), ("535.98", 32), ("450", 16)]
)
def test_every_generation_of_driver_gives_the_same_figures(oomcast, driver, version, entry_bytes):
    # More neighbours than the first buffer holds, and the job in two lists.
    crowd = [{"pid": pid, "used": 2 * MIB} for pid in range(FOREIGN_PID - 128, FOREIGN_PID)]
    driver(card(compute=crowd), driver=version, entry_bytes=entry_bytes)
    gpu = resource(start_on_gpu(oomcast, "--lists", "compute", "graphics").finish(), "gpu0")
    assert (gpu["labels"]["scope"], gpu["peak_bytes"], gpu["limit_bytes"]) == ("job", 2 * GIB, 15.5 * GIB)


def test_the_old_memory_call_stands_in_for_a_failing_new_one(oomcast, driver):
    driver(card(memory_v2_status=999))
    assert resource(start_on_gpu(oomcast, "--lists", "mps").finish(), "gpu0")["limit_bytes"] == 15.75 * GIB


def test_a_mig_instance_is_a_gpu_with_its_own_limit(oomcast, driver):
    instances = [card(name="Fake A1 MIG 1g", uuid=f"MIG-{slot}", total=4 * GIB, reserved=0) for slot in (0, 2)]
    driver(card(mig=[instances[0], None, instances[1]]))
    oomcast.env["CUDA_VISIBLE_DEVICES"] = "MIG-2"
    run = start_on_gpu(oomcast, "--on", "0.2", gpus=["gpu0.mig2"])
    assert resource(run.finish(), "gpu0.mig2")["limit_bytes"] == 4 * GIB
    assert run.report["environment"]["gpus"] == "1 x Fake A1 MIG 1g"


@pytest.mark.parametrize("settings", [{}, {"list_status": 3}])
def test_the_device_stands_in_where_pids_do_not_match(oomcast, driver, settings):
    driver(card(**settings))
    run = start_on_gpu(oomcast, "--listed-as", FOREIGN_PID, "--gib-per-second", 0.2)
    gpu = resource(run.finish(), "gpu0")
    assert gpu["labels"]["scope"] == "device"
    assert gpu["peak_bytes"] > 2 * GIB
    assert "all memory used on that GPU is counted" in run.stderr


def test_xid_and_uncorrected_ecc_errors_alert(oomcast, driver):
    scenario = driver(card(0), card(1, supported_events=XID))
    run = start_on_gpu(oomcast)
    with scenario.edit() as content:
        content["gpus"][0]["events"] = [{"type": CORRECTED_ECC}, {"type": XID, "data": 79}, {"type": UNCORRECTED_ECC}]
    run.until_printed("GPU 0 reported Xid 79")
    run.until_printed("GPU 0 had an uncorrected ECC error")
    assert event_kinds(run.finish()) == ["gpu-xid", "gpu-ecc"]


def test_a_gpu_without_ecc_still_reports_xids(oomcast, driver):
    driver(card(supported_events=XID, events=[{"type": XID, "data": 31}]))
    assert event_kinds(start_on_gpu(oomcast).finish()) == ["gpu-xid"]


def test_a_lost_gpu_is_reported_once(oomcast, driver):
    scenario = driver(card())
    run = start_on_gpu(oomcast)
    with scenario.edit() as content:
        content["gpus"][0]["status"] = 15
    run.until_printed("GPU 0 is lost")
    assert event_kinds(run.finish()) == ["gpu-lost"]


def test_the_host_is_still_sampled_while_a_call_hangs(oomcast, driver):
    scenario = driver(card())
    oomcast.configure('interval = "20ms"\n[gpu]\ninterval = "50ms"\ntimeout = "10min"\n')
    run = start_on_gpu(oomcast)
    with scenario.edit() as content:
        content["hang"] = "nvmlDeviceGetMemoryInfo_v2"
    wait_for(lambda: figure(run.after_samples(5), "gpu0", "points") == figure(run.after_samples(20), "gpu0", "points"))
    assert event_kinds(run.finish()) == []


def test_a_call_that_hangs_is_given_up_on_after_three_tries(oomcast, driver):
    scenario = driver(card())
    oomcast.configure('interval = "50ms"\n[gpu]\ninterval = "50ms"\ntimeout = "300ms"\n')
    run = LiveRun(oomcast, job("gpu"))
    run.until(lambda report: "gpus" in report["environment"])
    with scenario.edit() as content:
        content["hang"] = "nvmlDeviceGetMemoryInfo_v2"
    run.until_printed("GPUs are no longer watched")
    assert event_kinds(run.finish()) == ["gpu-unresponsive"] * 3


def test_a_driver_that_hangs_from_the_start_does_not_hold_up_the_job(oomcast, driver):
    driver(card(), hang="nvmlInit_v2")
    report, said = oomcast.watched(["true"])
    assert "no answer yet from the NVIDIA driver" in said
    assert report["events"] == []


def test_a_helper_that_dies_is_replaced(oomcast, driver):
    scenario = driver(card())
    oomcast.configure('[gpu]\ninterval = "50ms"\ntimeout = "1s"\n')
    run = start_on_gpu(oomcast)
    descendant(run.process, "oomcast-nvml").kill()
    run.until_printed("the process that reads the GPUs has died")
    with scenario.edit() as content:
        content["gpus"][0]["events"] = [{"type": XID, "data": 13}]
    run.until_printed("Xid 13")
    assert gpu_names(run.finish()) == ["gpu0"]


def test_suspending_the_whole_job_is_no_hang(oomcast, driver):
    driver(card())
    # The watcher takes any stall of this length for a suspension too, so a stall cannot make the driver seem hung.
    timeout = 2
    oomcast.configure(f'interval = "50ms"\n[gpu]\ninterval = "50ms"\ntimeout = "{timeout}s"\n')
    run = start_on_gpu(oomcast)
    watcher, helper = descendant(run.process, "oomcast-watch"), descendant(run.process, "oomcast-nvml")

    def wait_for_watcher_to_run():
        before = watcher.num_ctx_switches().voluntary
        wait_for(lambda: watcher.num_ctx_switches().voluntary > before + 1)

    helper.suspend()
    wait_for_watcher_to_run()
    watcher.suspend()
    time.sleep(timeout + 0.5)
    watcher.resume()
    wait_for_watcher_to_run()
    helper.resume()
    assert run.finish()["events"] == []
