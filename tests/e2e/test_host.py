"""What is measured of the host memory of real processes."""

import json
import signal
import time
from pathlib import Path

import pytest
from harness import GIB, HANG_TIMEOUT, MIB, LiveRun, alerts, descendant, figure, job, leaks, python, resource, wait_for

FAST = ("--limit", "1GiB", "--interval", "20ms")
LEAK = job("host", "heap", HANG_TIMEOUT)
# What tests/jobs/host.py takes between `go` and `stop`.
HELD = 40 * MIB


def used(report, name="job"):
    return figure(report, name, "used_bytes") or 0


def gauge(report, name):
    return next(each["last"] for each in report["gauges"] if each["name"] == name)


def start_held(oomcast, way, folder=""):
    """Returns once the job has taken all its steps, with the report from before the first."""
    run = LiveRun(oomcast, job("host", way, "held", folder), *FAST)
    run.until_job_waits_for("go")
    before = run.after_samples(20)
    run.tell("go")
    run.until_job_waits_for("stop")
    return run, before


@pytest.mark.parametrize(
    ("way", "kind"),
    [
        ("heap", "private_bytes"),
        ("spawned", "private_bytes"),
        ("orphan", "private_bytes"),
        ("copy_on_write", "copied_bytes"),
        ("shm_unlinked", "shared_bytes"),
        ("memfd", "shared_bytes"),
        ("shared_anonymous", "shared_bytes"),
    ],
)
def test_each_way_to_take_memory_is_counted_once_and_as_its_kind(oomcast, shm_folder, way, kind):
    run, before = start_held(oomcast, way, shm_folder)

    def gains(report):
        return [used(report) - used(before), gauge(report, kind) - gauge(before, kind)]

    report = run.until(lambda report: gains(report) == pytest.approx([HELD, HELD], rel=0.15))
    assert (used(report, "shm") > 0) == way.startswith("shm")
    run.finish()


@pytest.mark.alone
@pytest.mark.parametrize("way", ["shm_written", "shm_mapped"])
def test_files_that_the_job_has_closed_in_dev_shm_are_counted(oomcast, shm_folder, way):
    # Whose files they are is decided while they grow, so this job goes on until most of them have been counted.
    def counts_most(report):
        written = len(list(Path(shm_folder).iterdir())) * MIB
        return used(report) > used(report, "shm") > max(10 * MIB, 0.65 * written)

    run = LiveRun(oomcast, job("host", way, HANG_TIMEOUT, shm_folder), *FAST)
    run.until(counts_most)
    run.finish()


@pytest.mark.parametrize(("way", "most"), [("nothing", 80), ("idle_workers", 130), ("page_cache", 30)])
def test_what_only_looks_like_more_memory_is_not_counted(oomcast, way, most):
    run, _ = start_held(oomcast, way)
    assert resource(run.after_samples(10), "job")["peak_bytes"] < most * MIB
    run.finish()


@pytest.mark.alone
@pytest.mark.parametrize("way", ["shm_written", "shm_mapped"])
def test_a_neighbours_files_in_dev_shm_are_not_counted(oomcast, shm_folder, way):
    run = LiveRun(oomcast, job("host", "nothing", HANG_TIMEOUT), *FAST)
    run.until(lambda report: used(report) > 50 * MIB)
    oomcast.complete(oomcast.spawn(job("host", way, 1.5, shm_folder)))
    run.after_samples(5)
    report = run.finish()
    assert [each["name"] for each in report["resources"]] == ["job"]
    assert resource(report, "job")["peak_bytes"] < 80 * MIB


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


@pytest.mark.parametrize(("way", "verdict", "status"), [("heap", "leak", 3), ("nothing", "stable", 0)])
def test_fail_on_leak(oomcast, way, verdict, status):
    command = job("host", way, HANG_TIMEOUT)
    oomcast.run_until(lambda report: report["verdict"] == verdict, command, "--fail-on-leak", *FAST, status=status)


def test_a_jobs_own_failure_comes_before_fail_on_leak(oomcast):
    oomcast.run_until(leaks, ["sh", "-c", '"$@"; exit 7', "sh", *LEAK], "--fail-on-leak", *FAST, status=7)


def test_a_healthy_run_prints_only_a_short_summary_and_nothing_with_quiet(oomcast):
    said = oomcast("run", *FAST, "--", "sleep", 1).stderr.splitlines()
    assert said[0].startswith("oomcast: the job exited with status 0")
    assert len(said) <= 3
    assert oomcast("run", "--quiet", *FAST, "--", "sleep", 1).stderr == ""
    done = oomcast.shell("sleep 2 & oomcast watch --quiet --limit 1GiB $!")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_quiet_still_prints_a_leak_and_its_summary(oomcast):
    run = oomcast.run_until(leaks, LEAK, "--quiet", *FAST)
    assert "; leak, +" in run.stderr.partition("the job exited with status 0")[2]


def test_quiet_still_prints_errors(oomcast):
    oomcast.home.write_text("This is not a folder.")
    assert "record" in oomcast("run", "--quiet", "--", "true").stderr


def test_slurms_limit_and_end_time_are_read(oomcast):
    oomcast.env |= {"SLURM_MEM_PER_NODE": "4096", "SLURM_JOB_END_TIME": str(int(time.time()) + HANG_TIMEOUT)}
    oomcast.configure('loading_time = "0s"')
    run = LiveRun(oomcast, LEAK, "--interval", "20ms")
    run.until(lambda report: any(alert["job_ends_first"] for alert in alerts(report)))
    assert resource(run.finish(), "job")["limit_bytes"] == pytest.approx(4 * GIB, rel=0.01)
    assert "GiB (Slurm's allocation); " in run.stderr
    assert "after the job is due to end" in run.stderr


def test_a_limit_on_address_space_gets_a_series_of_its_own(oomcast):
    run = LiveRun(oomcast, ["sh", "-c", "ulimit -v 1048576; exec cat"], *FAST, attach=True)
    report = run.until(lambda report: used(report, "address-space"))
    assert resource(report, "address-space")["limit_bytes"] == GIB


def test_watch_follows_a_running_job_and_its_children_to_the_end(oomcast):
    run = oomcast.run_until(leaks, job("host", "spawned", HANG_TIMEOUT), *FAST, "--fail-on-leak", attach=True, status=3)
    assert (run.report["run"]["state"], run.report["run"]["exit_code"]) == ("finished", None)


def test_stopping_watch_leaves_the_job_alone(oomcast):
    process = oomcast.spawn(["cat"])
    watcher = oomcast.start("watch", process.pid)
    wait_for(lambda: oomcast.json("status")["runs"])
    watcher.send_signal(signal.SIGTERM)
    assert oomcast.complete(watcher).returncode == 0
    assert oomcast.json("report")["run"]["state"] == "detached"
    assert oomcast.complete(process, "still here").stdout == "still here"


@pytest.mark.alone
def test_no_helper_passes_for_a_process_of_the_job(oomcast):
    paths = [oomcast.folder / f"{number}.json" for number in range(20)]
    runs = [oomcast.start("run", "--interval", "50ms", "--json", path, "--", "cat") for path in paths]
    wait_for(lambda: len(oomcast.json("status")["runs"]) == len(runs))
    for run in runs:
        oomcast.complete(run)
    assert {each["name"] for path in paths for each in json.loads(path.read_text())["processes"]} == {"cat"}
