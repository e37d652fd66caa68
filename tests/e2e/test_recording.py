"""Recordings, and the commands that read them."""

import json
import re
import resource as limits
import shutil

import psutil
import pytest
from harness import HANG_TIMEOUT, MIB, LiveRun, alerts, figure, job, leaks, resource, wait_for
from recorded import RECORDINGS

FAST = ("--limit", "1GiB", "--interval", "20ms")
LEAK = job("host", "heap", HANG_TIMEOUT)


def test_report_says_what_run_said(oomcast):
    run = oomcast.run_until(leaks, LEAK, *FAST)
    assert oomcast.json("report") == run.report
    assert f"details: oomcast report {run.report['run']['id']}" in run.stderr
    text = oomcast("report", run.report["run"]["id"][-8:]).stdout
    assert "host memory: leak, +" in text
    assert "the job exited with status 0" in text
    assert oomcast("report", "--fail-on-leak").returncode == 3


def test_report_gives_the_stacks_of_a_leak_in_each_form(oomcast, tmp_path):
    path = shutil.copy(RECORDINGS / "killed.oomcast", tmp_path)
    report = oomcast.json("report", path)
    assert re.search(r"fill_buffer \(libleaky.so, leaky.cpp:\d+\)", oomcast("report", path).stdout)

    stacks = dict(line.rsplit(" ", 1) for line in oomcast("report", path, "--folded", "-").stdout.splitlines())
    fastest = max(stacks, key=lambda each: int(stacks[each]))
    assert re.fullmatch(r"native-leak;<module> .*;killed .*;decode .*;fill_buffer .*", fastest)
    per_hour = 3600 * sum(finding["bytes_per_s"] for finding in report["findings"])
    assert sum(map(int, stacks.values())) == pytest.approx(per_hour, rel=0.001)

    assert oomcast("report", path, "--folded", tmp_path / "a", "--json", tmp_path / "b").returncode == 0
    assert json.loads((tmp_path / "b").read_text()) == report
    assert oomcast("report", path, "--folded", "-", "--json", "-").returncode == 2


def test_killing_job_and_watcher_together_keeps_what_was_written(oomcast):
    process = oomcast.start("run", "--limit", "8GiB", "--", *job("host", "nothing", 2 * HANG_TIMEOUT))

    def written_unprompted():
        """The first write comes at once. A healthy job has no alert, so only the timer causes the later ones."""
        return [run for run in oomcast.json("status")["runs"] if (figure(run, "job", "points") or 0) > 2]

    (written,) = wait_for(written_unprompted)
    everyone = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for end in (psutil.Process.suspend, psutil.Process.kill):
        for each in everyone:
            if each.name() != "signal-witness":
                end(each)
    oomcast.complete(process)

    report = oomcast.json("report")
    assert report["run"]["state"] == "interrupted"
    assert report["run"]["duration_s"] >= written["run"]["duration_s"]
    assert resource(report, "job")["peak_bytes"] > 50 * MIB
    assert resource(oomcast.json("analyze", oomcast.recording_of(report)), "job") == resource(report, "job")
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


def test_a_home_that_cannot_be_written_gives_one_message_and_alerts_go_on(oomcast):
    oomcast.env["OOMCAST_HOME"] = "/proc/oomcast"
    oomcast.configure('loading_time = "0s"')
    run = LiveRun(oomcast, LEAK, *FAST)
    run.until(alerts)
    run.finish()
    assert run.stderr.count("cannot record") == 1
    assert "host memory has grown" in run.stderr


def test_a_disk_that_fills_gives_one_message_and_keeps_what_was_written(oomcast):
    oomcast("run", "--", "true")
    (empty,) = oomcast.home.glob("runs/*")
    room = empty.stat().st_size
    oomcast.configure('loading_time = "0s"')
    run = LiveRun(
        oomcast,
        job("rescue", "never"),
        *("--limit", "256MiB", "--interval", "10ms"),
        preexec_fn=lambda: limits.setrlimit(limits.RLIMIT_FSIZE, (room, room)),
    )
    run.until_printed("cannot record")
    run.tell("go")
    run.until_printed("CRITICAL")
    run.finish()
    assert run.stderr.count("cannot record") == 1
    assert oomcast.json("report")["run"]["command"].endswith("rescue.py never")


def test_recording_can_be_turned_off(oomcast):
    oomcast.configure("recording.enabled = false")
    oomcast.watched(["true"])
    assert not oomcast.home.exists()
