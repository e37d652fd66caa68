"""`oomcast doctor` as a command: its output, and Pythons that misbehave."""

import json
import os
import re
import signal
from pathlib import Path

import psutil
import pytest
from environments import Environment, errors, examine, says, snapshot
from harness import wait_for

# Leaves its pid, and that of a daemon, where the test can see them.
HANG = """
import os, time
if {daemon} and os.fork() == 0:
    os.setsid()
open(f"{{os.getpid()}}.pid", "w").close()
time.sleep(600)
"""


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "an env")


def hung(folder):
    return [int(path.stem) for path in folder.glob("*.pid")]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_text_json_and_the_manual_have_the_same_checks(oomcast, environment):
    done = oomcast("doctor", "--python", environment.root, "--timeout", "50s", "--json", "checks.json")
    report = json.loads((oomcast.folder / "checks.json").read_text())
    assert (done.returncode, report["schema"]) == (0, 1)
    rows = [(check["status"], check["id"]) for check in report["checks"]]
    assert re.findall(r"^([a-z]+) +(\S+)", done.stdout, re.MULTILINE) == rows
    assert all(set(check) == {"id", "status", "detail", "advice", "commands"} for check in report["checks"])
    manual = (Path(__file__).parents[2] / "docs" / "doctor.md").read_text()
    assert [name for _, name in rows if f"`{name}`" not in manual] == []


def test_without_a_python_the_machine_is_still_checked(oomcast):
    oomcast.env["PATH"] = str(oomcast.folder)
    statuses = {check["id"]: check["status"] for check in oomcast.json("doctor")["checks"]}
    assert statuses["python"] == statuses["package.numpy"] == "skipped"
    assert statuses["host.memory"] != "skipped"


def test_the_python_on_the_path_is_the_default(oomcast, environment):
    oomcast.env["PATH"] = str(environment.python.parent)
    assert says(oomcast.json("doctor", "--timeout", "50s")["checks"][0], "ok", str(environment.python))


@pytest.mark.parametrize(("path", "message"), [("./none", "there is no program"), ("/bin/true", "is not a Python")])
def test_a_path_that_is_not_a_python_is_bad_usage(oomcast, path, message):
    done = oomcast("doctor", "--python", path, "--timeout", "50s")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_python_that_cannot_start_is_an_error(oomcast, environment):
    checks = examine(oomcast, environment.python, after=["export PYTHONHOME=/nowhere"])
    assert says(checks["python"], "error", "does not start")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV"),
        ("import os; os.write(2, b'no AVX here'); os.abort()", 'SIGABRT, an abort, after "no AVX here"'),
        ("import os; os._exit(0)", "exited without a result"),
        ("print('x' * 5_000_000); raise OSError('\\x1b[2J\\udcff')", "OSError: ?[2J?"),
    ],
)
def test_an_import_that_crashes_does_not_affect_other_checks(oomcast, environment, code, reason):
    environment.write("torch/__init__.py", code)
    environment.declare("decord", "0.6.0")
    checks = examine(oomcast, environment.python)
    assert errors(checks) == {"python.imports"}
    assert reason in checks["python.imports"]["detail"]
    assert says(checks["package.leaks"], "warning", "decord 0.6.0")


def test_an_import_that_hangs_is_given_up_and_leaves_no_process(oomcast, environment):
    environment.write("tensorflow/__init__.py", HANG.format(daemon=True))
    # On a busy machine, Python may not get as far as the import within the shorter time.
    for timeout in ("1s", "30s"):
        checks = examine(oomcast, environment.python, timeout)
        if len(hung(oomcast.folder)) >= 2:
            break
    assert says(checks["python.imports"], "skipped", "s: tensorflow")
    assert [pid for pid in hung(oomcast.folder) if not is_gone(pid)] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_hung_import_ends_with_oomcast(oomcast, environment, number):
    environment.write("jax/__init__.py", HANG.format(daemon=False))
    process = oomcast.start("doctor", "--python", environment.python, "--timeout", "10min")
    (pid,) = wait_for(lambda: hung(oomcast.folder))
    process.send_signal(number)
    assert oomcast.complete(process).returncode == -number
    wait_for(lambda: is_gone(pid))


def test_nothing_is_written_and_no_code_of_the_working_folder_runs(oomcast, environment):
    environment.write("numpy/__init__.py", "import atexit; atexit.register(open, 'left', 'w')")
    environment.write("torch/__init__.py", "import numpy, os; os.abort()")
    for name in ("json", "jax"):
        (oomcast.folder / f"{name}.py").write_text("open('ran', 'w')")
    oomcast.env |= {"HOME": str(oomcast.folder), "TMPDIR": str(oomcast.folder)}
    oomcast.env.pop("PYTHONDONTWRITEBYTECODE", None)
    before = snapshot(oomcast.folder)
    checks = examine(oomcast, environment.python, after=["ulimit -Sc hard"])
    assert says(checks["python.imports"], "error", "SIGABRT")
    assert snapshot(oomcast.folder) == before


def test_the_line_that_raises_the_descriptor_limit_works(oomcast, environment):
    low = ["ulimit -Sn 1024"]
    check = examine(oomcast, environment.python, after=low)["host.descriptors"]
    assert says(check, "warning", "1024 files")
    assert examine(oomcast, environment.python, after=low + check["commands"])["host.descriptors"]["status"] == "ok"


def test_the_line_that_names_a_real_interface_works(oomcast, environment):
    wrong = ["export NCCL_SOCKET_IFNAME=absent7"]
    check = examine(oomcast, environment.python, after=wrong)["nccl.interfaces"]
    assert says(check, "error", "matches none")
    assert examine(oomcast, environment.python, after=wrong + check["commands"])["nccl.interfaces"]["status"] == "ok"


def test_the_size_of_dev_shm_is_the_real_one(oomcast, environment):
    volume = os.statvfs("/dev/shm")
    number, unit = re.search(
        r"free of ([\d.]+) (.)iB", examine(oomcast, environment.python)["host.shm"]["detail"]
    ).groups()
    assert float(number) * 1024 ** " KMGT".index(unit) == pytest.approx(volume.f_blocks * volume.f_frsize, rel=0.05)
