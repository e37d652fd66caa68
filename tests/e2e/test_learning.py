"""Each comparison of two models replays hundreds of traces."""

import contextlib
import json
import os
import shutil
import sqlite3

import psutil
from harness import python, wait_for
from logs import write_healthy_logs


def roles(oomcast):
    return {model["role"]: model["id"] for model in oomcast.json("model", "list")["models"]}


def record_long_runs(oomcast, count):
    """Copies of one real recording, with its clock slowed so that it lasts for hours."""
    oomcast.watched(python("import time; time.sleep(2)"), "--interval", "10ms")
    (original,) = (oomcast.home / "runs").iterdir()
    with contextlib.closing(sqlite3.connect(original)) as database, database:
        database.execute("UPDATE run SET duration_s = duration_s * 5000")
        database.execute("UPDATE point SET t_ms = t_ms * 5000 WHERE t_ms > 0")
    for number in range(count):
        shutil.copy(original, original.with_stem(f"20260101-00000{number}-0"))
    original.unlink()


def test_a_worse_candidate_is_refused(oomcast):
    record_long_runs(oomcast, 10)
    oomcast("model", "train", "--steps", 30, "--dense", 16)
    done = oomcast("model", "promote")
    assert done.returncode == 2
    assert "is worse than the active one" in done.stderr
    assert "the candidate is worse" in done.stdout
    assert "On the held-back runs" in done.stdout
    assert roles(oomcast).keys() == {"active", "candidate"}
    assert roles(oomcast)["active"] == "built-in"


def test_a_tuned_model_that_is_no_worse_is_promoted(oomcast, tmp_path):
    logs = write_healthy_logs(tmp_path / "logs", 8)
    # From a shell, as a user would: a tuner that leads its session gives way to everything else on the machine.
    done = oomcast.shell(f"oomcast model tune --steps 2 --promote {logs}; exit $?")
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


def test_a_damaged_recording_does_not_stop_tuning(oomcast):
    record_long_runs(oomcast, 4)
    with contextlib.closing(sqlite3.connect(min((oomcast.home / "runs").iterdir()))) as database:
        database.execute("DROP TABLE point")
    assert "skipped a file" in oomcast.start("model", "tune").stderr.readline()


def tuners(oomcast):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if "--when-due" in process.cmdline() and process.environ().get("OOMCAST_HOME") == str(oomcast.home):
                found.append(process)
    return found


def test_tuning_starts_after_enough_runs_and_keeps_out_of_the_way(oomcast):
    record_long_runs(oomcast, 5)
    assert not tuners(oomcast)
    oomcast.configure("learning = 'shadow'")
    read, write = os.pipe()
    done = oomcast("run", "--", "sh", "-c", "exit 7", pass_fds=[write])
    os.close(write)
    (tuner,) = wait_for(lambda: tuners(oomcast))
    try:
        assert (done.returncode, os.read(read, 1)) == (7, b"")
        wait_for((oomcast.home / "models" / "tuning.lock").exists)
        assert os.sched_getscheduler(tuner.pid) == os.SCHED_IDLE
        wait_for(lambda: tuner.cpu_times().user > 0.1)
        assert "another tuning is under way" in oomcast("model", "tune").stderr
    finally:
        tuner.kill()
        os.close(read)

    next((oomcast.home / "runs").glob("20260101-*")).unlink()
    wait_for(lambda: oomcast("model", "tune", "--when-due").stdout == "No tuning is due.\n")
