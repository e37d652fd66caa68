"""A job's secrets reach nothing that oomcast keeps, shows or sends, and its code reaches only its owner."""

import json
import os
import shutil
import socket
import sqlite3
import stat
import sys
import urllib.parse

import pytest
from alerting import QUICK, channel, start_leak, waiting_messages
from cluster import Served, get
from harness import HANG_TIMEOUT, JOBS, LiveRun, python, top_finding, wait_for
from recorded import unpacked_inputs

HUB_TOKEN = "hf_" + "AbCdEfGhIjKlMnOpQrStUvWxYz01234567"
LATE_SECRET = "Zq7vK2mX9pLw"
NOBODY = 65534

LEAK = """
import os, select, sys
sessions = {os.environ["SESSION_TOKEN"]: {"a long key " * 9: []}}  # PRIVATE-SOURCE
while not select.select([sys.stdin], [], [], 0.02)[0]:
    sessions[os.environ["SESSION_TOKEN"]]["a long key " * 9].extend(bytes(1000) + b"%d" % i for i in range(200))
"""


def shown(oomcast):
    """The last run in every form."""
    done = oomcast("report", "--html", "r.html", "--json", "r.json", "--markdown", "r.md")
    assert done.returncode == 0, done.stderr
    return oomcast("report").stdout + "".join(path.read_text() for path in oomcast.folder.glob("r.*"))


def stored(oomcast):
    """Every file in oomcast's home, and what the recordings hold in compressed form."""
    contents = [path.read_bytes() for path in oomcast.home.rglob("*") if path.is_file()]
    contents += map(unpacked_inputs, oomcast.home.glob("runs/*.oomcast"))
    return b"".join(contents).decode("latin-1")


def test_a_secret_that_its_name_or_place_marks_in_a_command_is_masked(oomcast):
    command = ["--opts", "WANDB.KEY", "S3CR", "DATA.PASSWORD", "S3CR", "++db.password=a&S3CR", "--dbPass", "S3CR"]
    command += ["-H", "authorization: bearer S3CR", "--api_keys", "one", "S3CR", "--user", "me:S3CR"]
    report, said = oomcast.watched(["true", *command, "wandb", "login", "S3CR" + "0123456789abcdef" * 2])
    assert report["run"]["command"].count("***") == 9
    assert "S3CR" not in said + shown(oomcast) + stored(oomcast)


def test_a_masked_command_keeps_its_flags(oomcast):
    report, said = oomcast.watched(["true", "--token=hunter2", "--api-key", "hunter2"])
    assert report["run"]["command"] == "true --token=*** --api-key ***"
    assert "hunter2" not in said + stored(oomcast)


def test_hyperparameters_are_kept_so_that_different_jobs_look_different(oomcast):
    oomcast.env |= {"TOKENIZERS_PARALLELISM": "false", "MAX_TOKENS": "4096"}
    command = "true --key_dim 64 --num-key-value-heads 8 --token-budget 4096 --monkey 3 --fast false"
    assert oomcast.watched(command.split())[0]["run"]["command"] == command


@pytest.mark.parametrize("padding", [0, 550, 1470], ids=["whole", "cut by the watcher", "cut by the hook"])
def test_secrets_in_an_exception_are_masked(oomcast, padding):
    (oomcast.folder / "job.py").write_text(
        f"raise RuntimeError('x' * {padding} + ' https://bob:HUNTER2-and-more@hub.invalid/m with {HUB_TOKEN}')"
    )
    assert oomcast("run", "--", sys.executable, "job.py").returncode == 1
    everything = shown(oomcast) + stored(oomcast)
    assert "RuntimeError: " in everything
    assert [secret for secret in ("bob:HUN", "hf_AbC") if secret in everything] == []


@pytest.mark.parametrize(
    "script",
    [
        "export DB_PASSWORD=$(cat value); exec {python} -c 'import os; raise OSError(os.getenv(\"DB_PASSWORD\"))'",
        '{python} -c \'import os; os.environ["MY_KEY"] = value = open("value").read(); raise OSError(value)\'',
    ],
    ids=["by a launch script", "by the job"],
)
def test_the_value_of_a_variable_that_is_set_later_is_masked(oomcast, script):
    (oomcast.folder / "value").write_text("correct-horse-battery")
    with (oomcast.folder / "log").open("w") as log:
        done = oomcast("run", "--interval", "50ms", "--", "sh", "-c", script.format(python=sys.executable), stderr=log)
    assert done.returncode == 1
    assert "OSError: ***" in shown(oomcast)
    assert "correct-horse" not in shown(oomcast) + stored(oomcast)


def test_the_value_of_a_variable_is_masked_for_a_program_without_the_hook(oomcast):
    (oomcast.folder / "value").write_text("correct-horse-battery")
    script = "DB_PASSWORD=$(cat value) sh -c 'head; echo \"OSError: $DB_PASSWORD\" >&2; exit 1'"
    run = LiveRun(oomcast, ["sh", "-c", script], "--interval", "50ms")
    run.until(lambda report: "head" in [process["name"] for process in report["processes"]])
    run.finish(status=1)
    assert "OSError: ***" in shown(oomcast)
    assert "correct-horse" not in shown(oomcast) + stored(oomcast)


def test_a_secret_in_the_path_of_a_script_or_a_library_is_masked_and_the_symbol_is_still_named(oomcast, programs):
    oomcast.env["SESSION_TOKEN"] = secret = "correct-horse-battery"
    code = shutil.copytree(JOBS, oomcast.folder / secret / "code")
    library = shutil.copy(programs / "libleaky.so", oomcast.folder / secret)
    command = [sys.executable, code / "causes.py", "native", HANG_TIMEOUT, library]

    run = oomcast.run_until(lambda report: top_finding(report).get("symbol"), command, "--interval", "20ms")

    top = top_finding(run.report)
    assert (top["symbol"], top["library"]) == ("fill_buffer", "libleaky.so")
    assert top["file"] == f"{oomcast.folder}/***/code/causes.py"
    assert top["stacks"][0]["frames"][-1]["library"] == f"{oomcast.folder}/***/libleaky.so"
    replayed = oomcast.json("analyze", oomcast.recording_of(run.report))
    assert replayed["findings"] == run.report["findings"]
    # Only the compressed inputs name this module, so finding it shows that they are searched.
    assert "_ctypes" in stored(oomcast)
    assert secret not in run.stderr + str(replayed) + shown(oomcast) + stored(oomcast)


def test_a_secret_in_the_name_of_a_process_or_a_phase_is_masked(oomcast):
    oomcast.env["SESSION_TOKEN"] = secret = "Zq7vK2mX9p"
    code = """
import oomcast, os, sys
with open("/proc/self/comm", "w") as name:
    name.write("to-" + os.environ["SESSION_TOKEN"])
with oomcast.phase("fetch " + os.environ["SESSION_TOKEN"]):
    sys.stdin.read()
"""
    run = LiveRun(oomcast, python(code), "--interval", "20ms")
    run.until(lambda report: [process for process in report["processes"] if process["name"].startswith("to-")])
    run.after_samples(2)
    run.finish()
    assert "to-***" in stored(oomcast)
    assert "fetch ***" in stored(oomcast)
    assert secret not in run.stderr + shown(oomcast) + stored(oomcast)


def test_a_secret_that_becomes_known_late_is_removed_from_what_was_recorded(oomcast):
    code = LEAK.replace('os.environ["SESSION_TOKEN"]', "sys.argv[1]")
    code += 'os.environ["SESSION_TOKEN"] = sys.argv[1]\nraise OSError("the end")'
    run = LiveRun(oomcast, [*python(code), LATE_SECRET], "--interval", "50ms", "--limit", "96MiB")
    run.until(lambda report: LATE_SECRET in (top_finding(report).get("holder") or ""))
    run.finish(status=1)

    replayed = oomcast.json("analyze", oomcast.recording_of(run.report))
    assert replayed["findings"] == run.report["findings"]
    assert "sessions['***']" in stored(oomcast)
    assert LATE_SECRET not in str(replayed) + shown(oomcast) + stored(oomcast)


def test_a_secret_that_becomes_known_late_reaches_no_later_output(oomcast, web):
    (oomcast.folder / "job.py").write_text("""
import oomcast, os, sys, time
with open("/proc/self/comm", "w") as name:
    name.write("to-" + sys.argv[1])
with oomcast.phase("fetch " + sys.argv[1]):
    while not os.path.exists("go"):
        oomcast.step()
        time.sleep(0.02)
os.environ["SESSION_TOKEN"] = sys.argv[1]
kept = []
while not os.path.exists("stop"):
    kept.append(b"x" * 200_000)
    oomcast.step()
    time.sleep(0.02)
""")
    oomcast.configure(QUICK + channel(web.url("webhook")))
    command = [sys.executable, "job.py", LATE_SECRET]
    run = LiveRun(oomcast, command, "--interval", "50ms", "--limit", "96MiB", "--html", "live.html")
    run.until(lambda report: f"to-{LATE_SECRET}" in str(report["processes"]))
    run.after_samples(5)
    run.tell("go")
    wait_for(web.posts)
    served = str(run.after_samples(1))
    run.finish()

    page = (oomcast.folder / "live.html").read_text()
    assert "fetch ***" in page
    assert "job.py ***" in str(web.posts())
    assert LATE_SECRET not in served + page + str(web.posts()) + shown(oomcast) + stored(oomcast)


def test_a_secret_in_a_launch_script_is_masked_though_no_sample_has_seen_it(oomcast):
    (oomcast.folder / "job.sh").write_text('export MY_TOKEN=Zq7vK2mX9p\necho "OSError: $MY_TOKEN" >&2\nexit 1\n')
    with (oomcast.folder / "log").open("w") as log:
        assert oomcast("run", "--", "sh", "job.sh", stderr=log).returncode == 1
    assert "OSError: ***" in shown(oomcast)
    assert "Zq7vK2mX9p" not in shown(oomcast) + stored(oomcast)


def test_explain_masks_the_lines_that_it_quotes(oomcast):
    oomcast.env["DB_PASSWORD"] = "swordfish"
    done = oomcast("explain", "-", feed=f"Traceback (most recent call last):\nOSError: swordfish, {HUB_TOKEN}\n")
    assert "OSError: ***, ***" in done.stdout


def test_a_holders_key_is_masked_before_it_is_cut(oomcast, web):
    oomcast.configure(QUICK + channel(web.url("webhook")))
    oomcast.env["SESSION_TOKEN"] = "correct-horse-battery-" * 3
    served = Served(oomcast.start("run", "--listen", 0, "--limit", "96MiB", "--", *python(LEAK)))
    holder = wait_for(lambda: [f["holder"] for each in served.jobs() for f in each["findings"] if f["holder"]])[0]
    wait_for(web.posts)
    metrics = served.text()
    said = oomcast.complete(served.process, "\n").stderr
    assert holder.startswith("sessions['***")
    assert "correct-horse" not in said + metrics + str(web.posts()) + shown(oomcast) + stored(oomcast)


def test_what_an_earlier_version_recorded_is_masked_when_it_is_shown(oomcast):
    oomcast("run", "--", *python("raise OSError"))
    (path,) = oomcast.home.glob("runs/*.oomcast")
    with sqlite3.connect(path) as recording:
        recording.execute("UPDATE run SET command = 'train DATA.PASSWORD S3CR'")
        recording.execute("UPDATE problem SET evidence = 'OSError: https://bob:S3CR@hub.invalid'")
    everything = shown(oomcast) + oomcast("runs").stdout + oomcast("compare", path, path).stdout
    assert "DATA.PASSWORD ***" in everything
    assert "https://***@hub.invalid" in everything
    assert "S3CR" not in everything


def test_what_an_earlier_version_left_in_the_outbox_is_masked_when_it_is_sent(oomcast, web):
    web.secret = "right"
    oomcast.configure(QUICK + channel(web.url(), secret="wrong", min_level="critical"))
    leak = start_leak(oomcast, "--name", "nightly")
    wait_for(lambda: waiting_messages(oomcast))
    oomcast.complete(leak, "\n")
    (outbox,) = oomcast.home.glob("outbox/*.json")
    outbox.write_text(outbox.read_text().replace("nightly", "train --dbPass S3CR"))
    oomcast.configure(channel(web.url(), secret="right"))
    assert oomcast("alert", "flush").returncode == 0
    assert "train --dbPass ***" in str(web.posts())
    assert "S3CR" not in str(web.posts())


def test_only_the_printed_token_opens_commands_findings_and_source(oomcast):
    oomcast.configure(QUICK)
    oomcast.env["SESSION_TOKEN"] = HUB_TOKEN
    (oomcast.folder / "private_job.py").write_text(LEAK)
    served = Served(oomcast.start("run", "--listen", 0, "--limit", "2GiB", "--", sys.executable, "private_job.py"))
    (listed,) = wait_for(lambda: json.loads(get(f"{served.url}/api/overview")[1])["jobs"])
    view = f"/api/view/{urllib.parse.quote(listed['key'], safe='')}"
    wait_for(lambda: "PRIVATE-SOURCE" in get(f"{served.url}{view}?token={served.token}")[1])

    for route in "/", "/metrics", "/healthz", "/api/jobs", "/api/overview", view, f"{view}?token={'0' * 32}":
        status, body = get(served.url + route)
        assert status == 200
        assert [word for word in ("PRIVATE-SOURCE", "private_job", served.token) if word in body] == [], route
    assert json.loads(get(f"{served.url}/api/jobs")[1])["jobs"][0]["findings"] == []
    assert "private_job.py" in oomcast("top", served.address).stdout
    assert "private_job.py" in oomcast("top", f"{served.url}/?token=stale").stdout
    oomcast.env["OOMCAST_HOME"] = str(oomcast.folder / "another")
    assert "private_job.py" not in oomcast("top", served.address).stdout
    assert "private_job.py" in oomcast("top", served.dashboard).stdout


def test_all_that_is_in_the_home_is_private(oomcast, web):
    oomcast.configure(channel(web.url("webhook")))
    served = Served(oomcast.start("run", "--listen", 0, "--", *python("input()"), umask=0))
    wait_for(lambda: list(oomcast.home.glob("runs/*.oomcast")))
    assert served.token in stored(oomcast)
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in [oomcast.home, *oomcast.home.glob("servers/*")]}
    oomcast.complete(served.process, "\n")
    modes |= {path: stat.S_IMODE(path.stat().st_mode) for path in oomcast.home.rglob("*")}
    assert [path for path, mode in modes.items() if mode & 0o077] == []
    assert served.token not in stored(oomcast)


def listener_of(user, port):
    """A socket belongs to the user who made it."""
    own = os.geteuid()
    os.seteuid(user)
    try:
        return socket.create_server(("127.0.0.1", port))
    finally:
        os.seteuid(own)


@pytest.mark.parametrize("user", [os.geteuid(), NOBODY], ids=["another program", "another user"])
def test_top_gives_no_token_to_whoever_has_taken_the_port(oomcast, user):
    if os.geteuid() not in (0, user):
        pytest.skip("only root can be another user")
    oomcast.configure('[server]\ntoken = "open-sesame-0123456789"\n')
    served = Served(oomcast.start("watch", "--listen", 0, oomcast.spawn(python("input()")).pid))
    overview = get(f"{served.url}/api/overview")[1] if user == NOBODY else "{}"
    served.process.kill()
    served.process.wait()
    with listener_of(user, int(served.address.split(":")[1])) as listener:
        listener.settimeout(30)
        for place in served.address, served.url:
            top = oomcast.start("top", place)
            with listener.accept()[0] as connection:
                request = connection.recv(4096).decode()
                connection.sendall(f"HTTP/1.0 200 OK\r\n\r\n{overview}".encode())
            assert "authorization" not in request.lower()
            assert oomcast.complete(top).returncode == (0 if user == NOBODY else 1)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_top_opens_a_trusted_server_on_this_machine_with_the_configured_token(oomcast):
    oomcast.configure('[server]\ntoken = "open-sesame-0123456789"\n')
    served = Served(oomcast.start("run", "--listen", 0, "--", *python("input()")))
    wait_for(served.jobs)
    oomcast.env["OOMCAST_HOME"] = str(oomcast.folder / "another")
    assert "input()" in oomcast("top", served.address).stdout
