"""How the Python hook gets into a job, and that the job does not notice."""

import re
import shutil
import socket
import subprocess
import sys

import pytest
import pythons
from harness import LiveRun, figure, python, wait_for

IS_WATCHED = "import oomcast; print(oomcast.status().watched)"


def output_of(oomcast, command, *flags):
    done = oomcast("run", *flags, "--", *command)
    assert done.returncode == 0, done.stderr
    assert not re.search("Error|Warning|hook", done.stderr), done.stderr
    return done.stdout


@pytest.mark.parametrize("path", pythons.pythons())
def test_every_python_starts_as_it_would_alone(oomcast, path):
    code = "import os, sys; print(sys.path, len(os.listdir('/proc/self/task')), os.listdir('/proc/self/fd'))"
    code += "; print(sorted(set(sys.modules) - {'atexit', 'oomcast', 'oomcast._hook'}))"
    assert output_of(oomcast, [path, "-c", code]) == oomcast.complete(oomcast.spawn([path, "-c", code])).stdout


@pytest.mark.parametrize("path", pythons.known())
def test_the_api_is_there_without_being_installed(oomcast, path):
    assert output_of(oomcast, [path, "-W", "error", "-X", "dev", "-c", IS_WATCHED]) == "True\n"


@pytest.mark.parametrize("setting", ["", "PYTHONPATH=site", "PYTHONPATH=site:$PYTHONPATH"])
def test_the_jobs_own_sitecustomize_and_pythonpath_are_kept(oomcast, setting):
    (oomcast.folder / "site").mkdir()
    (oomcast.folder / "site" / "sitecustomize.py").write_text("print('theirs'); mark = 7")
    oomcast.env["PYTHONPATH"] = "site"
    code = f"import sitecustomize; print(sitecustomize.mark); {IS_WATCHED}"
    assert output_of(oomcast, ["sh", "-c", f'{setting} exec "$@"', "-", *python(code)]) == "theirs\n7\nTrue\n"


def test_an_error_in_the_jobs_own_sitecustomize_is_still_shown(oomcast):
    (oomcast.folder / "sitecustomize.py").write_text("import missing_module")
    oomcast.env["PYTHONPATH"] = str(oomcast.folder)
    assert "No module named 'missing_module'" in oomcast("run", "--", *python("pass")).stderr


def test_it_can_be_left_out(oomcast):
    code = "import os, sys; print('oomcast' in sys.modules, 'OOMCAST_HOOK' in os.environ)"
    assert output_of(oomcast, python(code), "--no-hook") == "False False\n"
    assert output_of(oomcast, python(code), "--no-probe") == "True True\n"


def test_the_innermost_of_two_watchers_gets_the_reports(oomcast):
    code = "import oomcast, time\nwhile not (limit := oomcast.status().limit_bytes): time.sleep(0.01)\nprint(limit)"
    inner = [oomcast.binary, "run", "--limit", "3GiB", "--interval", "50ms", "--", *python(code)]
    assert oomcast("run", "--", *inner).stdout == f"{3 << 30}\n"


def test_an_install_under_a_name_with_a_colon_works(oomcast, build_dir):
    for part in ("bin", "lib"):
        shutil.copytree(build_dir / part, oomcast.folder / "a: b" / part, ignore=shutil.ignore_patterns("unit_tests"))
    oomcast.binary = str(oomcast.folder / "a: b" / "bin" / "oomcast")
    assert output_of(oomcast, python(IS_WATCHED)) == "True\n"


def test_a_descriptor_that_the_job_has_closed_and_reused_is_left_alone(oomcast):
    code = """
import oomcast, os, socket
oomcast.step()
os.closerange(3, 100)
ours, theirs = socket.socketpair()
for _ in range(5): oomcast.step()
if os.fork() == 0:
    ours.send(b"the job's"); os._exit(0)
os.wait()
print(theirs.recv(1000), oomcast.status().watched)
"""
    assert output_of(oomcast, python(code)) == 'b"the job\'s" True\n'


def test_what_a_signal_handler_raises_inside_the_hook_reaches_the_job(oomcast):
    code = """
import oomcast, signal
def expire(*arguments):
    del arguments
    raise TimeoutError
signal.signal(signal.SIGALRM, expire)
oomcast.status()
for _ in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        while True: oomcast.step(); oomcast.should_checkpoint()
    except TimeoutError:
        pass
print(oomcast.status().watched)
"""
    assert output_of(oomcast, python(code)) == "True\n"


def test_a_timeout_that_another_thread_raises_inside_the_hook_reaches_the_job(oomcast):
    code = """
import ctypes, threading
from oomcast._hook.guard import guarded
class Timeout(Exception): pass
def interrupted():
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(threading.get_ident()), ctypes.py_object(Timeout))
    for _ in range(1000): pass
try:
    guarded(interrupted)()
except Timeout:
    print("reached")
"""
    assert output_of(oomcast, python(code)) == "reached\n"


def test_an_error_of_ours_inside_a_generator_is_not_taken_for_a_handlers(oomcast):
    code = """
from oomcast._hook.guard import guarded
def failing(nothing=None):
    yield 1 / 0
print(guarded(lambda: list(failing()))())
"""
    assert output_of(oomcast, python(code)) == "None\n"


def test_the_job_goes_on_when_the_watcher_is_stopped_or_killed(oomcast):
    code = """
import oomcast, os, psutil, signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
print(oomcast.status().watched)
(watcher,) = [each for each in psutil.Process().parent().children() if each.name() == "oomcast-watch"]
watcher.suspend()
from oomcast._hook.reporter import reporter
for _ in range(2000): oomcast.step(); oomcast.status(); reporter.send_report(list)
watcher.kill(); watcher.wait()
oomcast.step()
print(oomcast.status().watched, oomcast.should_checkpoint())
"""
    assert oomcast("run", "--", *python(code)).stdout == "True\nFalse False\n"


def test_a_process_outside_the_job_is_ignored_and_gets_no_answer(oomcast):
    code = "import os, sys; print(os.environ['OOMCAST_HOOK'].split(',')[0], flush=True); sys.stdin.read()"
    process = oomcast.start("run", "--interval", "20ms", "--", *python(code))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
        stranger.connect("\0" + process.stdout.readline().strip())
        stranger.send(b"oom\tpytorch\n")
        assert stranger.recv(1000) == b""
    assert "GPU-OOM" not in oomcast.complete(process).stderr


def test_the_calls_are_harmless_when_nothing_watches(oomcast, build_dir):
    oomcast.env["PYTHONPATH"] = str(build_dir / "lib" / "oomcast" / "python")
    code = """
import oomcast
oomcast.step(); oomcast.step(5, total=9)
with oomcast.phase("validation"):
    print(oomcast.status() == oomcast.Status(), oomcast.should_checkpoint(all_ranks=True))
"""
    assert oomcast.complete(oomcast.spawn(python(code))).stdout == "True False\n"


def test_start_watches_the_calling_process(oomcast, build_dir):
    oomcast.env["PYTHONPATH"] = str(build_dir / "lib" / "oomcast" / "python")
    code = """
import oomcast, time
try:
    oomcast.start(limit="plenty")
except ValueError:
    print("refused")
# With this interval, the only samples after the first are those that the hook asks for after a step.
oomcast.start(limit="2GiB", interval=600); oomcast.start()
from oomcast._hook.reporter import reporter
def wait_until_seen(used):
    while (oomcast.status().used_bytes or 0) <= used:
        reporter.send_report(list); time.sleep(0.01)
wait_until_seen(0)
kept = []
while not oomcast.should_checkpoint() and len(kept) < 14:
    kept.append(b"x" * (80 << 20)); oomcast.step(); wait_until_seen(len(kept) * (80 << 20))
print(len(kept) < 14, oomcast.status().level, oomcast.status().limit_bytes >> 30)
"""
    done = oomcast.complete(oomcast.spawn([sys.executable, "-W", "error", "-c", code], stdin=subprocess.DEVNULL))
    assert done.stdout == "refused\nTrue critical 2\n"
    assert "CRITICAL host memory runs out" in done.stderr
    assert wait_for(lambda: oomcast.json("runs")["runs"])[0]["verdict"] == "leak"


@pytest.mark.parametrize(("total", "is_believed"), [("step + 5", True), ("step", False)], ids=["ahead", "passed"])
def test_the_total_of_steps_counts_unless_the_job_has_gone_past_it(oomcast, total, is_believed):
    code = f"""
import oomcast, select, sys
kept = []
while not select.select([sys.stdin], [], [], 0.02)[0]:
    kept.append(b"x" * 400_000); step = len(kept); oomcast.step(total={total})
"""
    run = LiveRun(oomcast, python(code), "--limit", "64GiB", "--interval", "20ms")
    report = run.until(lambda report: figure(report, "job", "eta_step"))
    assert (figure(report, "job", "ceiling_bytes") is not None) == is_believed


def test_a_phase_that_lasts_about_as_long_as_the_threshold_is_reported_each_time(oomcast):
    code = """if True:
        from unittest import mock
        from oomcast._hook.phases import Phases
        phases, told = Phases(), []
        for length in 0.051, 0.049, 0.051, 0.049, 0.001, 0.001:
            with mock.patch("time.monotonic", side_effect=[0, length]):
                told.append(phases.switch("train", True, long=0.05))
                phases.switch("train", False, long=0.05)
        print(*told)"""
    assert output_of(oomcast, python(code)) == "True True True True True False\n"
