"""The GPU path, from NVML's binary interface to the alert, against the fake driver."""

import csv
import json
import os
import time

import pytest
from fake_gpu import CORRECTED_ECC, UNCORRECTED_ECC, XID, card, install
from harness import GIB, MIB, descendant, job, read_until, resource, wait_for, warnings

NEIGHBOUR = os.getpid()
FOREIGN_PID = 4_194_303
IN_SECONDS = 'loading_time = "1s"\n[gpu]\ninterval = "50ms"\n'


@pytest.fixture
def driver(oomcast, build_dir):
    return lambda *gpus, **settings: install(oomcast, build_dir, list(gpus), **settings)


def gpu_names(report):
    return sorted(each["name"] for each in report["resources"] if each["kind"] == "gpu" and not each["part_of"])


def start_on_gpu(oomcast):
    """Starts a job that runs until its input ends, and waits until the driver has been read."""
    process = oomcast.start("run", "--json", "report.json", "--", *job("gpu"))
    assert "GPUs: " in wait_for(lambda: process.stderr.readline().strip())
    return process


def finish(oomcast, process):
    assert oomcast.complete(process).returncode == 0
    return json.loads((oomcast.folder / "report.json").read_text())


def test_a_leak_is_warned_about_and_the_neighbour_is_not_blamed(oomcast, driver):
    driver(card(compute=[{"pid": NEIGHBOUR, "used": 6 * GIB}]))
    oomcast.configure(IN_SECONDS)
    report, said = oomcast.watched(job("gpu", "--gib", 1, "--gib-per-second", 0.5, "--seconds", 8))
    gpu, pid = resource(report, "gpu0"), report["run"]["pid"]
    first = warnings(report)[0]
    assert gpu["limit_bytes"] == 9.75 * GIB
    true_lead = (gpu["limit_bytes"] - first["used_bytes"]) / (0.5 * GIB)
    assert true_lead > 9  # Of the 17.5 s that the leak needs.
    assert first["eta_s"] == pytest.approx(true_lead, rel=0.2)
    assert first["suspects"] == [f"gpu0/{pid}"]
    assert {each["name"]: each["verdict"] for each in report["resources"]} == {
        "job": "stable",
        "gpu0": "leak",
        f"gpu0/{pid}": "leak",
    }
    assert "GPU 0 memory runs out" in said


def test_an_allocation_between_two_calls_to_the_driver_does_not_change_the_limit(oomcast, driver):
    driver(card(compute=[]), growth={"calls": 29, "bytes": 16 * MIB})
    oomcast.watched(job("gpu", "--seconds", 3))
    rows = csv.DictReader(oomcast("report", "--csv").stdout.splitlines())
    assert {int(row["limit_bytes"]) for row in rows if row["resource"] == "gpu0"} == {15.75 * GIB}


def test_a_healthy_job_is_not_blamed_for_a_leaking_neighbour(oomcast, driver):
    driver(card())
    oomcast.configure(IN_SECONDS)
    oomcast.spawn(job("gpu", "--gib-per-second", 2, "--seconds", 5))
    report, _ = oomcast.watched(job("gpu", "--seconds", 5), "--fail-on-leak")
    assert resource(report, "gpu0")["alerts"] == []
    assert resource(report, "gpu0")["limit_bytes"] < 8 * GIB


def test_no_driver_is_one_line(oomcast, driver):
    driver(init_status=9)
    _, said = oomcast.watched(["true"])
    assert [line for line in said.splitlines() if "NVIDIA" in line or "GPU" in line] == [said.strip().splitlines()[0]]
    assert "no NVIDIA driver, so watching the host only" in said


def test_several_gpus_with_their_gauges(oomcast, driver):
    driver(card(0), card(1), card(2, handle_status=4), card(3, name="Fake B2"))
    report, said = oomcast.watched(job("gpu", "--on", 0, 3, "--seconds", 1))
    assert "GPUs: 2 x Fake A1, 1 x Fake B2" in said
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
    report, _ = oomcast.watched(job("gpu", "--lists", "compute", "graphics", "--seconds", 1))
    gpu = resource(report, "gpu0")
    assert (gpu["labels"]["scope"], gpu["peak_bytes"], gpu["limit_bytes"]) == ("job", 2 * GIB, 15.5 * GIB)


def test_the_old_memory_call_stands_in_for_a_failing_new_one(oomcast, driver):
    driver(card(memory_v2_status=999))
    report, _ = oomcast.watched(job("gpu", "--lists", "mps", "--seconds", 1))
    assert resource(report, "gpu0")["limit_bytes"] == 15.75 * GIB


def test_a_mig_instance_is_a_gpu_with_its_own_limit(oomcast, driver):
    instances = [card(name="Fake A1 MIG 1g", uuid=f"MIG-{slot}", total=4 * GIB, reserved=0) for slot in (0, 2)]
    driver(card(mig=[instances[0], None, instances[1]]))
    oomcast.env["CUDA_VISIBLE_DEVICES"] = "MIG-2"
    report, said = oomcast.watched(job("gpu", "--on", "0.2", "--seconds", 1))
    assert "GPUs: 1 x Fake A1 MIG 1g" in said
    assert resource(report, "gpu0.mig2")["limit_bytes"] == 4 * GIB


@pytest.mark.parametrize("settings", [{}, {"list_status": 3}])
def test_the_device_stands_in_where_pids_do_not_match(oomcast, driver, settings):
    driver(card(**settings))
    report, said = oomcast.watched(job("gpu", "--listed-as", FOREIGN_PID, "--gib-per-second", 1, "--seconds", 4))
    gpu = resource(report, "gpu0")
    assert (gpu["labels"]["scope"], gpu["verdict"]) == ("device", "leak")
    assert "all that is used there counts" in said


def test_xid_and_uncorrected_ecc_errors_alert(oomcast, driver):
    scenario = driver(card(0), card(1, supported_events=XID))
    process = start_on_gpu(oomcast)
    with scenario.edit() as content:
        content["gpus"][0]["events"] = [{"type": CORRECTED_ECC}, {"type": XID, "data": 79}, {"type": UNCORRECTED_ECC}]
    read_until(process, "GPU 0 reported Xid 79")
    read_until(process, "GPU 0 had an uncorrected ECC error")
    assert [event["kind"] for event in finish(oomcast, process)["events"]] == ["gpu-xid", "gpu-ecc"]


def test_a_gpu_without_ecc_still_reports_xids(oomcast, driver):
    driver(card(supported_events=XID, events=[{"type": XID, "data": 31}]))
    report, _ = oomcast.watched(job("gpu", "--seconds", 0.5))
    assert [event["kind"] for event in report["events"]] == ["gpu-xid"]


def test_a_lost_gpu_is_reported_once(oomcast, driver):
    scenario = driver(card())
    process = start_on_gpu(oomcast)
    with scenario.edit() as content:
        content["gpus"][0]["status"] = 15
    read_until(process, "GPU 0 is lost")
    assert [event["kind"] for event in finish(oomcast, process)["events"]] == ["gpu-lost"]


def test_a_call_that_hangs_stops_nothing_else_and_is_given_up_on(oomcast, driver):
    scenario = driver(card())
    oomcast.configure('interval = "50ms"\n[gpu]\ninterval = "50ms"\ntimeout = "300ms"\n')
    process = start_on_gpu(oomcast)
    with scenario.edit() as content:
        content["hang"] = "nvmlDeviceGetMemoryInfo_v2"
    read_until(process, "GPUs are no longer watched")
    report = finish(oomcast, process)
    assert [event["kind"] for event in report["events"]] == ["gpu-unresponsive"] * 3
    assert resource(report, "job")["points"] > 20


def test_a_driver_that_hangs_from_the_start_does_not_hold_up_the_job(oomcast, driver):
    driver(card(), hang="nvmlInit_v2")
    report, said = oomcast.watched(["true"])
    assert "no answer yet from the NVIDIA driver" in said
    assert report["events"] == []


def test_a_helper_that_dies_is_replaced(oomcast, driver):
    scenario = driver(card())
    oomcast.configure('[gpu]\ninterval = "50ms"\ntimeout = "1s"\n')
    process = start_on_gpu(oomcast)
    descendant(process, "oomcast-nvml").kill()
    read_until(process, "the process that reads the GPUs has died")
    with scenario.edit() as content:
        content["gpus"][0]["events"] = [{"type": XID, "data": 13}]
    read_until(process, "Xid 13")
    assert gpu_names(finish(oomcast, process)) == ["gpu0"]


def test_suspending_the_whole_job_is_no_hang(oomcast, driver):
    driver(card())
    oomcast.configure('[gpu]\ninterval = "50ms"\ntimeout = "1s"\n')
    process = start_on_gpu(oomcast)
    watcher, helper = descendant(process, "oomcast-watch"), descendant(process, "oomcast-nvml")
    for each, pause in ((helper.suspend, 0.1), (watcher.suspend, 2), (watcher.resume, 0.1), (helper.resume, 0)):
        each()
        time.sleep(pause)
    assert finish(oomcast, process)["events"] == []
