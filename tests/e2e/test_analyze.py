import datetime
import gzip
import json
import os
import signal
import time

import pytest
from harness import GIB, resource, warnings
from terminal import Terminal


def plain_series(rows):
    """From 4 GiB, growing by 6 GiB an hour."""
    return "t_s,used_bytes\n" + "".join(f"{10 * row},{4 * GIB + row * GIB // 60}\n" for row in range(rows))


@pytest.fixture
def leak(tmp_path):
    path = tmp_path / "leak.csv"
    path.write_text(plain_series(700))
    return path


def test_a_plain_series(oomcast, leak):
    report = oomcast.json("analyze", leak, "--limit", "16GiB", "--kind", "gpu", "--engine", "rules")
    (gpu,) = report["resources"]
    assert (report["schema"], report["run"], report["findings"], report["events"]) == (1, None, [], [])
    assert (gpu["kind"], gpu["points"], gpu["limit_bytes"], gpu["verdict"]) == ("gpu", 700, 16 * GIB, "leak")
    assert gpu["growth_bytes_per_s"] == pytest.approx(GIB / 600)
    first = warnings(report)[0]
    assert first["eta_low_s"] < first["eta_s"] == pytest.approx(7200 - first["t_s"], rel=0.01)
    assert (first["engine"], first["eta_high_s"] > first["eta_s"]) == ("rules", True)
    assert not oomcast.home.exists()


def test_an_alert_uses_only_the_samples_before_it(oomcast, leak):
    first = warnings(oomcast.json("analyze", leak, "--limit", "16GiB"))[0]
    leak.write_text(plain_series(int(first["t_s"]) // 10 + 1))
    assert warnings(oomcast.json("analyze", leak, "--limit", "16GiB")) == [first]


def test_an_nvidia_smi_log_with_one_leaking_gpu(oomcast):
    rows = ["timestamp, index, name, memory.used [MiB], memory.total [MiB]"]
    for minute in range(200):
        stamp = (datetime.datetime(2026, 3, 1, 23) + datetime.timedelta(minutes=minute)).strftime("%Y/%m/%d %T.000")
        rows += [
            f"{stamp}, {index}, T4, {used} MiB, 15360 MiB" for index, used in enumerate([15000, 5000 + 50 * minute])
        ]
    done = oomcast("analyze", "-", "--fail-on-leak", feed="\n".join(rows) + "\n")
    assert done.returncode == 3
    assert "GPU 0 memory (T4): stable" in done.stdout
    assert "GPU 1 memory (T4): leak, +50 MiB/min" in done.stdout
    assert "WARNING  GPU 1 memory runs out in about" in done.stdout


def test_a_cut_gzip_of_two_members_is_read_from_a_pipe(oomcast, leak):
    text = leak.read_bytes()
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"):
        os.write(writer, gzip.compress(text[:999]) + gzip.compress(text[999:])[:-4])
        os.close(writer)
        report = oomcast.json("analyze", f"/proc/{os.getpid()}/fd/{reader}")
    assert resource(report, "job")["points"] == 700
    assert "gzip ends early" in report["notices"][0]


def test_a_legacy_encoding_needs_the_flag(oomcast, leak):
    leak.write_bytes("时间(秒),显存(MiB)\n0,5\n10,6\n".encode("gbk"))
    for command in (["analyze"], ["model", "eval"]):
        done = oomcast(*command, leak)
        assert (done.returncode, "--encoding" in done.stderr) == (2, True)
    assert resource(oomcast.json("analyze", leak, "--encoding", "gbk"), "gpu0")["points"] == 2
    assert "found no usable trace" in oomcast("model", "eval", leak, "--encoding", "gbk").stderr


def test_without_a_limit_it_asks_for_one(oomcast, leak):
    report = oomcast.json("analyze", leak)
    assert (resource(report, "job")["limit_bytes"], resource(report, "job")["eta_s"]) == (None, None)
    assert "--limit" in report["notices"][0]


def test_no_file_is_lost_to_json(oomcast, leak):
    assert "would overwrite the input" in oomcast("analyze", leak, "--json", leak).stderr
    assert oomcast("analyze", "missing.csv", "--json", leak).returncode == 2
    assert leak.read_text() == plain_series(700)


def test_a_long_replay_shows_its_progress_on_a_terminal(oomcast, leak):
    leak.write_text(plain_series(300_000))
    terminal = Terminal(oomcast)
    # Stopping the replay for a moment makes it long on a machine of any speed.
    terminal.type(f"oomcast analyze {leak.name} & echo $! >pid; sleep 0.1; kill -STOP $!; echo held $?\n")
    terminal.expect("held 0")
    time.sleep(0.6)
    os.kill(int((oomcast.folder / "pid").read_text()), signal.SIGCONT)
    terminal.expect("300000 samples")
    assert b"analyzing [" in terminal.raw
    assert not any("analyzing [" in line for line in terminal.lines())


def test_a_leak_at_the_end_of_a_long_log_is_caught_in_time(oomcast, leak):
    rows = (f"{t},{4 * GIB + t % 7 * 1000 + max(t - 400_000, 0) * GIB // 600}\n" for t in range(407_000))
    leak.write_text("t_s,used_bytes\n" + "".join(rows))
    report = oomcast.json("analyze", leak, "--limit", "16GiB")
    job = resource(report, "job")
    assert (job["points"], job["verdict"]) == (407_000, "leak")
    assert job["peak_bytes"] == pytest.approx(4 * GIB + 6999 * GIB / 600, abs=10_000)
    assert 400_000 < warnings(report)[0]["t_s"] < 407_200 - 1800
    assert "merged" in report["notices"][0]


def test_each_flag_settles_what_it_is_asked_for(oomcast):
    rows = "".join(f"{day:02}/02/2026 10:00:00;7;1,{day:03}\n" for day in (1, 4, 8))
    flags = {
        "--columns": "when,a,b",
        "--usage": "b",
        "--unit": "GiB",
        "--date-order": "dmy",
        "--decimal": "comma",
    }
    (oomcast.folder / "log.csv").write_text(rows)
    given = []
    while (done := oomcast("analyze", "log.csv", "--json", "-", *given)).returncode == 2:
        asked = [flag for flag in flags if flag in done.stderr]
        assert asked, done.stderr
        given += [word for flag in asked for word in (flag, flags.pop(flag))]
    assert not flags
    assert resource(json.loads(done.stdout), "job")["peak_bytes"] == round(1.008 * GIB)
