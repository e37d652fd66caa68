"""Getting a checkpoint saved before the end."""

import json

import pytest
from harness import job, python, resource, wait_for, warnings


@pytest.fixture
def rescue(oomcast):
    def run(action, command, limit="2GiB"):
        oomcast.configure('interval = "20ms"\nloading_time = "1s"\n')
        done = oomcast("run", "--limit", limit, "--on-critical", action, "--json", "report.json", "--", *command)
        assert done.returncode == 0, done.stderr
        report = json.loads((oomcast.folder / "report.json").read_text())
        return report, [event["detail"] for event in report["events"] if event["kind"] == "rescue"], done.stdout

    return run


def test_the_training_process_is_signalled_once_and_its_workers_are_not(rescue):
    report, (said,), output = rescue("signal:USR1", job("rescue", "save", "steps"))
    assert said.startswith(f"sent SIGUSR1 to pid {report['run']['pid']} (")
    assert sorted(output.splitlines()) == ["asked", "saved MainProcess"]
    assert warnings(report)[0]["step"] <= 10


def test_a_process_without_a_handler_is_spared(rescue):
    _, (said,), _ = rescue("signal:SIGUSR1", job("rescue", "nothing", "steps"))
    assert said.startswith("sent no signal; no handler for SIGUSR1 in pid")


def test_a_script_and_its_wrappers_stand_for_the_program_in_them(rescue):
    script = ["bash", "-c", 'trap "echo end" EXIT; timeout 50 "$@" | cat', "-"]
    _, (said,), output = rescue("signal:usr1", [*script, *job("rescue", "save")], limit="512MiB")
    assert output == "saved MainProcess\nend\n"
    assert "(cat), which it would kill" in said


def test_ranks_are_signalled_and_their_launcher_is_not(rescue):
    launcher = """
import os, signal, subprocess, sys
signal.signal(signal.SIGUSR1, lambda *_: print("launcher"))
ranks = [subprocess.Popen(sys.argv[1:], env=os.environ | {"LOCAL_RANK": rank}) for rank in "01"]
sys.exit(max(rank.wait() for rank in ranks))
"""
    _, _, output = rescue("signal:10", [*python(launcher), *job("rescue", "save")], limit="1GiB")
    assert output == "saved MainProcess\n" * 2


def test_ranks_that_count_no_steps_are_signalled_with_the_one_that_does(rescue):
    launcher = """
import subprocess, sys
ranks = [subprocess.Popen(sys.argv[1:] + more) for more in (["steps"], [])]
sys.exit(max(rank.wait() for rank in ranks))
"""
    _, _, output = rescue("signal:USR1", [*python(launcher), *job("rescue", "save")])
    assert output.count("saved MainProcess") == 2


# It loads 600 MiB, which gets a critical alert, and then trains. With an argument, the training leaks as fast.
LOAD_AND_TRAIN = """
import oomcast, signal, sys, time
kept = []
while oomcast.status().level != "critical" or len(kept) < 60:
    kept.append(b"x" * (10 << 20)); time.sleep(0.03)
signal.signal(signal.SIGUSR1, lambda *_: print("signalled"))
for step in range(60):
    if sys.argv[1:] or step == 1:
        kept.append(b"x" * ((10 if sys.argv[1:] else 100) << 20))
    if oomcast.should_checkpoint():
        print("asked")
    time.sleep(0.03)
"""


def test_an_alert_from_loading_does_nothing_to_the_training_that_follows(rescue):
    _, said, output = rescue("signal:USR1", python(LOAD_AND_TRAIN), limit="1GiB")
    assert ([each.split()[1] for each in said], output) == (["no"], "")


def test_growth_that_goes_on_reaches_a_loop_and_a_handler_that_came_late(rescue):
    _, said, output = rescue("signal:USR1", [*python(LOAD_AND_TRAIN), "leak"], limit="1GiB")
    assert ([each.split()[1] for each in said], sorted(output.split())) == (["no", "SIGUSR1"], ["asked", "signalled"])


def test_a_total_that_the_job_goes_past_is_not_believed_again(rescue):
    code = """
import oomcast, time
kept = []
for epoch in range(4):
    for number in range(1, 4):
        kept.append(b"x" * (80 << 20)); time.sleep(0.03); oomcast.step(3 * epoch + number, total=3 * epoch + 3)
"""
    assert warnings(rescue("signal:USR1", python(code), limit="8GiB")[0])


def test_a_program_is_started_once_and_told_of_the_job(rescue, oomcast):
    program = oomcast.folder / "save it.sh"
    program.write_text(
        '#!/bin/sh\necho "$OOMCAST_RESOURCE $OOMCAST_RANK_PIDS $OOMCAST_RUN" >>told\necho noise\nexit 4\n'
    )
    program.chmod(0o755)
    report, said, output = rescue("exec:./save it.sh", job("rescue", "nothing", "steps"))
    run = report["run"]
    assert wait_for((oomcast.folder / "told").read_text) == f"job {run['pid']} {run['id']}\n"
    assert said[0].startswith(f"started {program}")
    assert said[1].endswith("failed with status 4")
    assert output == "asked\n"


def test_a_job_that_will_end_first_is_left_in_peace(rescue):
    report, said, output = rescue("signal:USR1", job("rescue", "save", "steps", "ends-soon"), limit="8GiB")
    assert (said, output, warnings(report)) == ([], "", [])
    assert resource(report, "job")["alerts"][0]["job_ends_first"]


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ("USR1", "is not an action"),
        ("signal:KILL", "is not a signal to save on"),
        ("signal:", "is not a signal to save on"),
        ("exec:./missing.sh", "is not an executable file"),
        ("exec:/tmp", "is not an executable file"),
        ("exec:", "is not an executable file"),
    ],
)
def test_a_bad_action_is_refused_before_the_job_starts(oomcast, action, complaint):
    done = oomcast("run", "--on-critical", action, "--", "echo", "started")
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
