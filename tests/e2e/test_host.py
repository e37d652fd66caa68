"""Real processes, really leaking."""

import json
import signal
import time

import pytest
from harness import GIB, MIB, descendant, job, python, resource, wait_for, warnings

FAST = ("--limit", "1GiB", "--interval", "50ms")
RATE = 20 * MIB


@pytest.mark.parametrize(
    ("way", "cause"),
    [
        ("heap", "python-retention"),
        ("spawned", "python-retention"),
        ("orphan", "python-retention"),
        ("copy_on_write", "copy-on-write"),
        pytest.param("shm_written", "shared-memory", marks=pytest.mark.alone),
        pytest.param("shm_mapped", "shared-memory", marks=pytest.mark.alone),
        pytest.param("shm_unlinked", "shared-memory", marks=pytest.mark.alone),
        ("memfd", "shared-memory"),
        ("shared_anonymous", "shared-memory"),
    ],
)
def test_a_leak_is_seen_with_its_rate_and_cause(oomcast, shm_folder, way, cause):
    # Scans of /dev/shm have a budget, so they come seldom on a machine that has many files there.
    seconds = 10 if way in ("shm_written", "shm_mapped") else 4
    report, _ = oomcast.watched(job("host", way, seconds, shm_folder), *FAST)
    host = resource(report, "job")
    assert host["verdict"] == "leak"
    assert host["growth_bytes_per_s"] == pytest.approx(RATE, rel=0.35)
    assert host["eta_s"] == pytest.approx((GIB - host["used_bytes"]) / RATE, rel=0.5)
    assert ("shm" in [each["name"] for each in report["resources"]]) == way.startswith("shm")
    assert report["findings"][0]["cause"] == cause


@pytest.mark.parametrize(("way", "most"), [("nothing", 80), ("idle_workers", 130), ("page_cache", 30)])
def test_what_only_looks_like_a_leak_is_not_one(oomcast, way, most):
    report, _ = oomcast.watched(job("host", way, 4), *FAST)
    assert report["verdict"] == "stable"
    assert resource(report, "job")["peak_bytes"] < most * MIB
    assert not warnings(report)
    assert not report["findings"]


@pytest.mark.alone
@pytest.mark.parametrize("way", ["shm_written", "shm_mapped"])
def test_a_neighbours_files_in_dev_shm_are_not_the_jobs_leak(oomcast, shm_folder, way):
    neighbour = oomcast.spawn(job("host", way, 4, shm_folder))
    report, _ = oomcast.watched(job("host", "nothing", 4), *FAST)
    neighbour.wait()
    assert report["verdict"] == "stable"


def test_processes_threads_and_descriptors_are_counted(oomcast):
    code = """
import os, subprocess, threading
files = [open("/dev/null") for _ in range(40)]
for _ in range(3): threading.Timer(60, print).start()
subprocess.run(["cat"])
os._exit(0)
"""
    process = oomcast.spawn(python(code))
    descendant(process, "cat")
    watcher = oomcast.start("watch", process.pid, "--json", "-")
    wait_for(lambda: oomcast.json("status")["runs"])
    oomcast.complete(process)
    report = json.loads(oomcast.complete(watcher).stdout)
    assert {gauge["name"]: gauge["peak"] for gauge in report["gauges"] if "bytes" not in gauge["name"]} == {
        "processes": 2,
        "threads": 5,
        "descriptors": 46,
    }
    assert "cat" in [each["name"] for each in report["processes"]]


@pytest.mark.parametrize(("way", "status"), [("heap", 3), ("nothing", 0)])
def test_fail_on_leak(oomcast, way, status):
    assert oomcast("run", "--fail-on-leak", *FAST, "--", *job("host", way, 3)).returncode == status


def test_a_jobs_own_failure_comes_before_fail_on_leak(oomcast):
    command = ["sh", "-c", '"$@"; exit 7', "sh", *job("host", "heap", 3)]
    assert oomcast("run", "--fail-on-leak", *FAST, "--", *command).returncode == 7


def test_slurms_limit_and_end_time_are_heeded(oomcast):
    oomcast.env |= {"SLURM_MEM_PER_NODE": "4096", "SLURM_JOB_END_TIME": str(int(time.time()) + 60)}
    report, said = oomcast.watched(job("host", "heap", 3), "--interval", "50ms")
    assert "host limit 4 GiB (Slurm's allocation)" in said
    assert resource(report, "job")["limit_bytes"] == pytest.approx(4 * GIB, rel=0.01)
    assert "after the job is due to end" in said


def test_a_limit_on_address_space_is_forecast_too(oomcast):
    report, _ = oomcast.watched(["sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh", *job("host", "heap", 8)], *FAST)
    assert resource(report, "address-space")["limit_bytes"] == GIB


def test_watch_follows_a_running_job_to_its_end(oomcast):
    process = oomcast.spawn(job("host", "spawned", 4))
    done = oomcast("watch", process.pid, *FAST, "--fail-on-leak", "--json", "-")
    report = json.loads(done.stdout)
    assert done.returncode == 3
    assert resource(report, "job")["growth_bytes_per_s"] == pytest.approx(RATE, rel=0.35)
    assert (report["run"]["state"], report["run"]["exit_code"]) == ("finished", None)


def test_stopping_watch_leaves_the_job_alone(oomcast):
    process = oomcast.spawn(["cat"])
    watcher = oomcast.start("watch", process.pid)
    assert watcher.stderr.readline().startswith("oomcast: host limit")
    watcher.send_signal(signal.SIGTERM)
    assert oomcast.complete(watcher).returncode == 0
    assert oomcast.json("report")["run"]["state"] == "detached"
    assert oomcast.complete(process, "still here").stdout == "still here"


@pytest.mark.alone
def test_no_helper_passes_for_a_process_of_the_job(oomcast):
    paths = [oomcast.folder / f"{number}.json" for number in range(20)]
    for run in [oomcast.start("run", *FAST, "--json", path, "--", "sleep", 0.5) for path in paths]:
        oomcast.complete(run)
    assert {each["name"] for path in paths for each in json.loads(path.read_text())["processes"]} == {"sleep"}
