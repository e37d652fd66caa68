"""Under `oomcast run`, a job behaves as it would alone."""

import os
import re
import shlex
import signal

import psutil
import pytest
from harness import descendant, job, python, read_until, wait_for
from leaking import QUICK_ALERT, leaking, stop_leaking
from terminal import Terminal


def start_listener(oomcast, *names, flags=()):
    process = oomcast.start("run", *flags, "--", *job("signals", *names))
    return process, psutil.Process(int(process.stdout.readline().split()[1]))


def test_bytes_pass_untouched(oomcast):
    data = bytes(range(256)) * 4096
    assert oomcast("run", "--", "cat", feed=data, text=False).stdout == data


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["true"], 0),
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -TERM $$"], 143),
        (["sh", "-c", "kill -KILL $$"], 137),
        (["no-such-program"], 127),
        (["/dev/null"], 126),
    ],
)
def test_exit_status_is_the_jobs(oomcast, command, status):
    assert oomcast("run", "--", *command).returncode == status


def test_the_jobs_own_flags_are_left_to_it(oomcast):
    assert oomcast("run", "echo", "--limit", "--help", "--", "x").stdout == "--limit --help -- x\n"


@pytest.mark.parametrize(
    "command",
    [
        "env -u _ -u OOMCAST_HOOK",
        "ls /proc/self/fd",
        "grep -E 'SigBlk|SigIgn|Umask' /proc/self/status",
        "cat /proc/self/limits",
    ],
)
def test_the_job_inherits_what_it_would_alone(oomcast, command):
    odd = "env --ignore-signal=HUP,CHLD --block-signal=USR2 {} 7</dev/null <&-; true"
    alone = oomcast.shell(odd.format(command))
    assert alone.stdout
    assert oomcast.shell(odd.format(f"oomcast run -- {command}")).stdout == alone.stdout


def test_a_pipe_ends_when_the_job_closes_it(oomcast):
    process = oomcast.start("run", "--", *python("import os, sys; os.close(1); sys.stdin.read()"))
    assert process.stdout.read() == ""
    assert process.poll() is None


def test_a_reader_that_leaves_ends_the_job(oomcast):
    assert oomcast.shell("oomcast run -- yes 2>&1 | head -n 3 >/dev/null; echo ${PIPESTATUS[0]}").stdout == "141\n"


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_exactly_once(oomcast, name, send):
    process, _ = start_listener(oomcast, name, "SIGPWR")
    send(process.pid, signal.Signals[name])
    assert process.stdout.readline() == f"got {name}\n"
    # Signals are relayed in order, so a second copy would come before this one.
    process.send_signal(signal.SIGPWR)
    assert process.stdout.readline() == "got SIGPWR\n"
    assert oomcast.complete(process).returncode == 0


def test_oomcast_goes_on_when_a_job_is_stopped_and_continued_directly(oomcast):
    process, listener = start_listener(oomcast)
    listener.suspend()
    wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
    listener.resume()
    assert oomcast.complete(process).returncode == 0


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--fail-on-leak"], 1)])
def test_the_job_outlives_its_watcher(oomcast, flags, status):
    process, _ = start_listener(oomcast, "SIGUSR1", flags=flags)
    descendant(process, "oomcast-watch").kill()
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "got SIGUSR1\n"
    read_until(process, "the job continues")
    assert oomcast.complete(process).returncode == status


def test_the_job_and_its_watcher_outlive_the_supervisor(oomcast):
    process, listener = start_listener(oomcast, flags=["--interval", "50ms"])
    process.kill()
    process.wait()
    assert listener.is_running()
    assert "the job ended" in oomcast.complete(process).stderr


def test_sampling_goes_on_while_nobody_reads_standard_error(oomcast):
    process = oomcast.start("run", *QUICK_ALERT, "--", *leaking("with_full_standard_error"))
    assert process.stdout.readline() == "sampled\n"


def test_ctrl_c_and_ctrl_z_on_a_terminal(oomcast):
    terminal = Terminal(oomcast)
    terminal.type(f"oomcast run -- {shlex.join(job('signals', 'SIGINT', 'SIGCONT'))}\n")
    terminal.expect("ready ")
    terminal.type("\x03")
    terminal.expect("got SIGINT")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg; echo status $?\n")
    terminal.expect("got SIGCONT")
    terminal.type("\x04")
    terminal.expect("status 0")
    assert (terminal.raw.count(b"got SIGINT"), terminal.raw.count(b"got SIGCONT")) == (1, 1)


def test_ctrl_c_ends_a_loop_of_runs(oomcast):
    terminal = Terminal(oomcast)
    terminal.type("bash -c 'for n in 1 2; do oomcast run -- sh -c \"echo round $n; exec sleep 30\"; done'\n")
    terminal.expect("round 1")
    terminal.type("\x03")
    terminal.expect("ended by signal 2")
    terminal.type("echo status $?\n")
    terminal.expect("status 130")
    assert b"round 2" not in terminal.raw


def run_until_critical(oomcast, terminal, variant):
    terminal.type(shlex.join(["oomcast", "run", *QUICK_ALERT, "--", *leaking(variant)]) + "\n")
    terminal.expect("CRITICAL")
    stop_leaking(oomcast)
    terminal.expect("the job exited")


def test_alerts_leave_a_tqdm_bar_whole(oomcast):
    terminal = Terminal(oomcast, rows=4)
    run_until_critical(oomcast, terminal, "with_progress_bar")
    lines = terminal.lines()
    (bar,) = [line for line in lines if "epoch" in line and not line.startswith("  ")]
    assert bar.startswith("epoch: 100%|")
    assert any(line.startswith("oomcast ") and "CRITICAL" in line for line in lines[: lines.index(bar)])
    assert b"\x1b[1;31mCRITICAL" in terminal.raw


def test_no_color_means_no_codes_at_all(oomcast):
    oomcast.env["NO_COLOR"] = "1"
    terminal = Terminal(oomcast)
    run_until_critical(oomcast, terminal, "leak")
    assert b"\x1b" not in terminal.raw


def test_in_a_log_file_an_alert_has_a_line_of_its_own(oomcast):
    log = oomcast.folder / "log"
    with log.open("w") as stderr:
        process = oomcast.start("run", *QUICK_ALERT, "--", *leaking("with_progress_bar"), stderr=stderr)
    wait_for(lambda: b"CRITICAL" in log.read_bytes())
    stop_leaking(oomcast)
    oomcast.complete(process)
    assert re.search(rb"epoch.*\noomcast [^\n]*CRITICAL", log.read_bytes(), re.DOTALL)


def test_a_command_that_hands_off_its_work_gets_advice_and_is_run(oomcast):
    launcher = oomcast.folder / "srun"
    launcher.write_text("#!/bin/sh\necho launched\n")
    launcher.chmod(0o755)
    done = oomcast("run", "--", "./srun", "-N2", "python", "train.py")
    assert "./srun -N2 oomcast run -- python train.py" in done.stderr
    assert done.stdout == "launched\n"


def test_a_job_that_makes_a_group_of_its_own_keeps_the_terminal(oomcast):
    terminal = Terminal(oomcast)
    echo = python("import os; print('pid', os.getpid()); [print('read', input()) for _ in range(2)]")
    terminal.type(f"oomcast run -- timeout 50 {shlex.join(echo)}\n")
    reader = psutil.Process(int(wait_for(lambda: re.search(r"pid (\d+)", "\n".join(terminal.lines())))[1]))
    terminal.type("one\n")
    terminal.expect("read one")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    wait_for(lambda: reader.status() == psutil.STATUS_STOPPED)
    terminal.type("fg; echo status $?\n")
    wait_for(lambda: reader.status() != psutil.STATUS_STOPPED)
    terminal.type("two\n")
    terminal.expect("status 0")


@pytest.mark.parametrize("own_group", [False, True])
def test_a_signal_to_every_process_of_a_job_step_arrives_once(oomcast, own_group):
    prefix = python("import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])") if own_group else []
    process = oomcast.start("run", "--", *prefix, *job("signals", "SIGUSR1", "SIGPWR"))
    process.stdout.readline()
    process.send_signal(signal.SIGPWR)
    assert process.stdout.readline() == "got SIGPWR\n"
    for each in [*psutil.Process(process.pid).children(recursive=True), process]:
        each.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "got SIGUSR1\n"
    process.send_signal(signal.SIGPWR)
    assert process.stdout.readline() == "got SIGPWR\n"
