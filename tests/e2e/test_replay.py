"""`analyze` on a recording gives exactly what the live run gave. Each test compares two outputs of one run."""

import json
import shutil

import pytest
from fake_gpu import XID, card, install
from harness import HANG_TIMEOUT, JOBS, figure, job, top_finding, warnings


@pytest.fixture(autouse=True)
def quick_alerts(oomcast):
    oomcast.configure('interval = "20ms"\nloading_time = "0s"\n')


def assert_replay_equals(oomcast, live):
    # The recording must be enough by itself, so the replay gets no config and no profile.
    oomcast.configure("")
    shutil.rmtree(oomcast.home / "profiles", ignore_errors=True)
    replayed = oomcast.json("analyze", oomcast.recording_of(live))
    for key in live.keys() - {"run"}:
        assert replayed[key] == live[key], key


def test_a_python_leak_with_its_holder(oomcast):
    def names_holder(report):
        return warnings(report) and top_finding(report).get("holder")

    run = oomcast.run_until(names_holder, job("causes", "in_attribute", HANG_TIMEOUT), "--limit", "192MiB")
    assert top_finding(run.report)["container"]["path"] == "Scores.rows"
    assert f"holder  {top_finding(run.report)['holder']}" in run.stderr
    assert oomcast.json("report")["findings"] == run.report["findings"]
    assert_replay_equals(oomcast, run.report)


def test_a_gpu_leak_with_an_event(oomcast, build_dir):
    install(oomcast, build_dir, [card(events=[{"type": XID, "data": 31}])])
    oomcast.configure('loading_time = "0s"\n[gpu]\ninterval = "50ms"\n')
    run = oomcast.run_until(warnings, job("gpu", "--gib", 13, "--gib-per-second", 0.5))
    assert [event["kind"] for event in run.report["events"]] == ["gpu-xid"]
    assert "GPU 0 memory runs out" in run.stderr
    assert_replay_equals(oomcast, run.report)


def test_a_native_leak_in_forked_workers(oomcast, programs):
    def blames_workers(report):
        return warnings(report) and top_finding(report).get("processes") == 2

    command = job("causes", "forked", HANG_TIMEOUT, programs / "libleaky.so")
    run = oomcast.run_until(blames_workers, command, "--limit", "128MiB")
    assert top_finding(run.report)["symbol"] == "fill_buffer"
    assert_replay_equals(oomcast, run.report)


def test_a_job_with_a_profile_from_an_earlier_run(oomcast):
    def is_long_enough_to_learn(report):
        return report["run"]["duration_s"] > 2 and (figure(report, "job", "points") or 0) > 80

    flags = ["--name", "nightly", "--limit", "640MiB"]
    oomcast.run_until(is_long_enough_to_learn, ["cat"], *flags)
    assert [profile["job"] for profile in oomcast.json("model", "list")["profiles"]] == ["nightly"]

    run = oomcast.run_until(warnings, job("host", "heap", HANG_TIMEOUT), *flags)

    assert_replay_equals(oomcast, run.report)
    # Growth that departs from a profile gets its warning in less than half the usual time.
    without_profile = oomcast.json("analyze", oomcast.recording_of(run.report), "--name", "another")
    assert warnings(without_profile) != warnings(run.report)


def test_a_job_that_is_killed(oomcast, programs):
    def names_symbol(report):
        return warnings(report) and top_finding(report).get("symbol") == "fill_buffer"

    command = job("causes", "killed", HANG_TIMEOUT, programs / "libleaky.so")
    run = oomcast.run_until(names_symbol, command, "--limit", "128MiB", status=137)
    assert oomcast.json("report") == run.report
    assert_replay_equals(oomcast, run.report)


def test_a_job_that_dies_when_its_gpu_is_full(oomcast):
    oomcast.env["PYTHONPATH"] = str(JOBS.parent / "stand_ins")
    done = oomcast("run", "--json", "report.json", "--", *job("frameworks", "pooled_leak", "jax", 100, "watched"))
    live = json.loads((oomcast.folder / "report.json").read_text())
    assert (done.returncode, [problem["kind"] for problem in live["problems"]]) == (1, ["gpu-oom"])
    assert_replay_equals(oomcast, live)
