"""Who gets the signal or the program that saves a checkpoint. tests/analyzer/replay_test.cpp tests when it comes."""

import pytest
from harness import LiveRun, job, python


def rescues(report):
    return [event["detail"] for event in report["events"] if event["kind"] == "rescue"]


@pytest.fixture
def start(oomcast):
    """Has tests/jobs/rescue.py leak once all its copies are ready, and returns after the first rescue."""

    def until_rescued(action, command, copies=1):
        oomcast.configure('interval = "20ms"\nloading_time = "0s"\n')
        run = LiveRun(oomcast, command, "--limit", "256MiB", "--on-critical", action)
        run.until_job_waits_for("go", copies)
        run.after_samples(2)
        run.tell("go")
        run.until(rescues)
        return run

    return until_rescued


def test_the_training_process_is_signalled_once_and_its_workers_are_not(start):
    run = start("signal:USR1", job("rescue", "early", "steps"))
    run.after_samples(5)
    (event,) = rescues(run.finish())
    assert event.startswith(f"sent SIGUSR1 to pid {run.report['run']['pid']} (")
    assert run.done.stdout == "saved MainProcess\n"


def test_a_process_without_a_handler_is_spared(start):
    run = start("signal:SIGUSR1", job("rescue", "never", "steps"))
    assert rescues(run.finish())[0].startswith("sent no signal; no handler for SIGUSR1 in pid")


def test_a_handler_that_comes_late_is_signalled_if_the_growth_goes_on(start):
    run = start("signal:USR1", job("rescue", "late"))
    run.tell("handle")
    run.until_job_waits_for("stop")
    events = rescues(run.finish())
    assert (events[0].split()[1], events[-1].split()[1]) == ("no", "SIGUSR1")
    assert run.done.stdout == "saved MainProcess\n"


def test_a_script_and_its_wrappers_stand_for_the_program_in_them(start):
    script = ["bash", "-c", 'trap "echo end" EXIT; timeout 120 "$@" | cat', "-"]
    run = start("signal:usr1", [*script, *job("rescue", "early")])
    (event,) = rescues(run.finish())
    assert run.done.stdout == "saved MainProcess\nend\n"
    assert "(cat), which it would kill" in event


def test_ranks_are_signalled_and_their_launcher_is_not(start):
    launcher = """
import os, signal, subprocess, sys
signal.signal(signal.SIGUSR1, lambda *_: print("launcher"))
ranks = [subprocess.Popen(sys.argv[1:], env=os.environ | {"LOCAL_RANK": rank}) for rank in "01"]
sys.exit(max(rank.wait() for rank in ranks))
"""
    run = start("signal:10", [*python(launcher), *job("rescue", "early")], copies=2)
    run.finish()
    assert run.done.stdout == "saved MainProcess\n" * 2


def test_ranks_that_count_no_steps_are_signalled_with_the_one_that_does(start):
    launcher = """
import subprocess, sys
ranks = [subprocess.Popen(sys.argv[1:] + more) for more in (["steps"], [])]
sys.exit(max(rank.wait() for rank in ranks))
"""
    run = start("signal:USR1", [*python(launcher), *job("rescue", "early")], copies=2)
    run.finish()
    assert run.done.stdout == "saved MainProcess\n" * 2


def test_a_program_is_started_once_and_told_of_the_job(start, oomcast):
    program = oomcast.folder / "save it.sh"
    variables = "$OOMCAST_RESOURCE $OOMCAST_RANK_PIDS $OOMCAST_RUN"
    program.write_text(f'#!/bin/sh\necho "{variables}" >>rescued\necho noise\nexit 4\n')
    program.chmod(0o755)
    run = start("exec:./save it.sh", job("rescue", "never", "steps"))
    run.until(lambda report: len(rescues(report)) > 1)
    started, failed = rescues(run.finish())
    assert (oomcast.folder / "rescued").read_text() == f"job {run.report['run']['pid']} {run.report['run']['id']}\n"
    assert started.startswith(f"started {program}")
    assert failed.endswith("failed with status 4")
    assert run.done.stdout == ""


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ("USR1", "is not an action"),
        ("signal:KILL", "cannot be used to request a checkpoint"),
        ("signal:", "cannot be used to request a checkpoint"),
        ("exec:./missing.sh", "is not an executable file"),
        ("exec:/tmp", "is not an executable file"),
        ("exec:", "is not an executable file"),
    ],
)
def test_a_bad_action_is_refused_before_the_job_starts(oomcast, action, complaint):
    done = oomcast("run", "--on-critical", action, "--", "echo", "started")
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
