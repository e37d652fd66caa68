"""Recordings, and the commands that read them."""

import resource as limits
import time

import psutil
import pytest
from harness import MIB, job, resource, wait_for

FAST = ("--limit", "1GiB", "--interval", "50ms")


def test_report_says_what_run_said(oomcast):
    live, said = oomcast.watched(job("host", "heap", 3), *FAST)
    assert oomcast.json("report") == live
    assert f"details: oomcast report {live['run']['id']}" in said
    text = oomcast("report", live["run"]["id"][-8:]).stdout
    assert "host memory: leak, +" in text
    assert "the job exited with status 0" in text
    assert oomcast("report", "--fail-on-leak").returncode == 3


def test_a_replay_of_a_recording_raises_the_same_alerts(oomcast):
    live, _ = oomcast.watched(job("host", "heap", 3), *FAST)
    (path,) = oomcast.home.glob("runs/*")
    before, after = resource(live, "job"), resource(oomcast.json("analyze", path), "job")
    assert (after["points"], after["peak_bytes"], after["verdict"]) == (before["points"], before["peak_bytes"], "leak")
    assert [alert["level"] for alert in after["alerts"]] == [alert["level"] for alert in before["alerts"]]


def test_killing_job_and_watcher_together_loses_ten_seconds_at_most(oomcast):
    process = oomcast.start("run", "--limit", "8GiB", "--", *job("host", "nothing", 100))
    assert process.stderr.readline().startswith("oomcast: host limit")
    start = time.monotonic()
    time.sleep(14)
    everyone = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    lived = time.monotonic() - start
    for end in (psutil.Process.suspend, psutil.Process.kill):
        for each in everyone:
            if each.name() != "signal-witness":
                end(each)
    oomcast.complete(process)

    report = oomcast.json("report")
    assert report["run"]["state"] == "interrupted"
    assert report["run"]["duration_s"] >= lived - 10
    assert resource(report, "job")["peak_bytes"] > 50 * MIB
    assert oomcast.json("status")["runs"] == []
    assert "its watcher was killed" in oomcast("report").stdout


def test_status_lists_the_jobs_being_watched_and_runs_lists_all(oomcast):
    assert (oomcast("status").stdout, oomcast("runs").stdout) == ("", "")
    oomcast("run", "--", "false")
    process = oomcast.start("run", "--", "cat", "-u")
    (line,) = wait_for(lambda: oomcast("status").stdout.splitlines())
    assert line.endswith("cat -u")
    assert "host memory at " in line
    oomcast.complete(process)
    assert oomcast("status").stdout == ""
    assert [(run["run"]["command"], run["run"]["exit_code"]) for run in oomcast.json("runs")["runs"]] == [
        ("false", 1),
        ("cat -u", 0),
    ]
    assert "exit 1" in oomcast("runs").stdout


@pytest.mark.alone
def test_many_ranks_can_start_at_once(oomcast):
    ranks = [oomcast.start("run", "--", "true") for _ in range(32)]
    assert all("cannot record" not in oomcast.complete(rank).stderr for rank in ranks)
    assert len(oomcast.json("runs")["runs"]) == 32


def test_a_damaged_recording_does_not_hide_the_others(oomcast):
    oomcast("run", "--", "true")
    (oomcast.home / "runs" / "0.oomcast").write_text("rubbish")
    done = oomcast("runs")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2)
    assert "0.oomcast is not an oomcast recording" in done.stderr


def test_secrets_are_nowhere(oomcast):
    report, said = oomcast.watched(["true", "--token=hunter2", "--api-key", "hunter2"])
    assert report["run"]["command"] == "true --token=*** --api-key ***"
    assert "hunter2" not in said
    (path,) = oomcast.home.glob("runs/*")
    assert b"hunter2" not in path.read_bytes()


def test_a_home_that_cannot_be_written_gives_one_message_and_alerts_go_on(oomcast):
    oomcast.env["OOMCAST_HOME"] = "/proc/oomcast"
    report, said = oomcast.watched(job("host", "heap", 3), *FAST)
    assert said.count("cannot record") == 1
    assert "host memory has grown" in said
    assert report["verdict"] == "leak"


def test_a_disk_that_fills_gives_one_message_and_keeps_what_was_written(oomcast):
    oomcast("run", "--", "true")
    (empty,) = oomcast.home.glob("runs/*")
    room = empty.stat().st_size
    done = oomcast(
        *("run", "--limit", "150MiB", "--interval", "10ms", "--", *job("host", "heap", 8)),
        preexec_fn=lambda: limits.setrlimit(limits.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 0
    assert done.stderr.count("cannot record") == 1
    assert "CRITICAL" in done.stderr.partition("cannot record")[2]
    assert oomcast.json("report")["run"]["command"].endswith("heap 8")


def test_recording_can_be_turned_off(oomcast):
    oomcast.configure("recording.enabled = false")
    oomcast.watched(["true"])
    assert not oomcast.home.exists()
