"""Tuning and promotion. A comparison of two models replays hundreds of traces, so only two tests make one."""

import contextlib
import json
import os
import shutil
import sqlite3
from pathlib import Path

import psutil
import pytest
from harness import GIB, wait_for
from logs import write_healthy_logs

RECORDING = Path(__file__).resolve().parent.parent / "data" / "version-1.oomcast"

KEEP_PRIORITY = """
int sched_setscheduler(void) { return 0; }
int setpriority(void) { return 0; }
int getsid(void) { return -1; }
"""


@pytest.fixture
def tune(oomcast):
    """Starts `oomcast model tune` at normal priority. At its own, idle priority it would starve on a busy machine."""
    stubs = oomcast.compile("keep_priority.so", KEEP_PRIORITY, "-shared", "-fPIC")
    return lambda *words: oomcast.spawn(["env", f"LD_PRELOAD={stubs}", oomcast.binary, "model", "tune", *words])


def roles(oomcast):
    return {model["role"]: model["id"] for model in oomcast.json("model", "list")["models"]}


def finish(oomcast, process):
    """Waits without the harness's timeout, since a comparison takes as long as the machine's load dictates."""
    process.wait()
    return oomcast.complete(process)


def write_long_runs(oomcast, count):
    """Recordings of healthy runs that lasted three hours, with a sample every minute."""
    (oomcast.home / "runs").mkdir(parents=True)
    for number in range(count):
        path = shutil.copy(RECORDING, oomcast.home / "runs" / f"20260101-00000{number}-0.oomcast")
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE run SET duration_s = 10800, exit_code = 0, signal = NULL, oom_killed = 0")
            database.execute("DELETE FROM point")
            database.executemany(
                "INSERT INTO point VALUES (0, ?, 1, 1, ?, ?, NULL, NULL, NULL, 'procfs')",
                [(60_000 * minute, GIB, GIB) for minute in range(180)],
            )


def test_a_worse_candidate_is_refused(oomcast):
    write_long_runs(oomcast, 10)
    oomcast("model", "train", "--steps", 30, "--dense", 16)
    done = finish(oomcast, oomcast.start("model", "promote"))
    assert done.returncode == 2
    assert "is worse than the active one" in done.stderr
    assert "the candidate is worse" in done.stdout
    assert "On the held-back runs" in done.stdout
    assert roles(oomcast).keys() == {"active", "candidate"}
    assert roles(oomcast)["active"] == "built-in"


def test_a_tuned_model_that_is_no_worse_is_promoted(oomcast, tune, tmp_path):
    logs = write_healthy_logs(tmp_path / "logs", 8)
    done = finish(oomcast, tune("--steps", "2", "--promote", logs))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the candidate is no worse") == 2
    assert roles(oomcast).keys() == {"active", "previous"}
    assert roles(oomcast)["active"] in done.stdout.splitlines()[0]


def test_a_model_that_lost_when_it_was_tuned_is_not_promoted_later(oomcast):
    oomcast("model", "train", "--steps", 1, "--dense", 16)
    path = oomcast.home / "models" / "roles.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"worse": roles(oomcast)["candidate"]}))
    done = oomcast("model", "promote")
    assert (done.returncode, done.stdout) == (2, "It lost the comparison when it was tuned.\n")
    assert roles(oomcast)["active"] == "built-in"


def test_a_damaged_recording_does_not_stop_tuning(oomcast, tune):
    write_long_runs(oomcast, 4)
    with contextlib.closing(sqlite3.connect(min((oomcast.home / "runs").iterdir()))) as database:
        database.execute("DROP TABLE point")
    assert "skipped a file" in tune().stderr.readline()


def tuners(oomcast):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if "--when-due" in process.cmdline() and process.environ().get("OOMCAST_HOME") == str(oomcast.home):
                found.append(process)
    return found


def holds_a_lock(process, path):
    descriptors = [each.fd for each in process.open_files() if each.path == str(path)]
    return any("lock:" in Path(f"/proc/{process.pid}/fdinfo/{number}").read_text() for number in descriptors)


def test_tuning_starts_after_enough_runs_and_keeps_out_of_the_way(oomcast, tune):
    write_long_runs(oomcast, 5)
    assert oomcast("run", "--", "true").returncode == 0
    assert not tuners(oomcast)
    oomcast.configure("learning = 'shadow'")
    read, write = os.pipe()
    done = oomcast("run", "--", "sh", "-c", "exit 7", pass_fds=[write])
    os.close(write)
    (tuner,) = wait_for(lambda: tuners(oomcast))
    try:
        assert (done.returncode, os.read(read, 1)) == (7, b"")
        wait_for(lambda: holds_a_lock(tuner, oomcast.home / "models" / "tuning.lock"))
        tuner.suspend()
        assert os.sched_getscheduler(tuner.pid) == os.SCHED_IDLE
        assert "another tuning is under way" in oomcast.complete(tune()).stderr
    finally:
        tuner.kill()
        os.close(read)

    next((oomcast.home / "runs").glob("20260101-*")).unlink()
    wait_for(lambda: oomcast.complete(tune("--when-due")).stdout == "No tuning is due.\n")
