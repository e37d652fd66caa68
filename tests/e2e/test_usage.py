"""Help, and the errors for bad flags, configs and files."""

import re

import pytest
from harness import LiveRun

COMMANDS = ["run", "watch", "analyze", "status", "runs", "report", "model", "config", "explain", "doctor"]


def test_version(oomcast):
    assert re.fullmatch(r"oomcast \d+\.\d+\.\d+\n", oomcast("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(oomcast, command):
    assert f"\n  {command} " in oomcast("--help").stdout
    done = oomcast(command, "--help")
    assert done.returncode == 0
    assert f"oomcast {command}" in done.stdout.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no command given"),
        ("analyse x", "did you mean analyze?"),
        ("--limit 2G run -- touch ran", "options go after it"),
        ("run", "-- COMMAND..."),
        ("run --limt 2G -- touch ran", "unknown option '--limt' (did you mean --limit?)"),
        ("run --limit", "--limit"),
        ("run --limit lots -- touch ran", "--limit: 'lots' is not a size; write for example 2GiB"),
        ("run --limit 0 -- touch ran", "'0' is not a size"),
        ("run --interval 1ms -- touch ran", "choose from 10 ms to 10 min"),
        ("run --engine magic -- touch ran", "use auto, rules or model"),
        ("run --json - -- touch ran", "the job's own output"),
        ("run --json /dev/stdout -- touch ran", "the job's own output"),
        ("run --json no/such/folder.json -- touch ran", "cannot write no/such/folder.json: No such file"),
        ("run --config none.toml -- touch ran", "cannot read the config none.toml"),
        ("watch me", "'me' is not a process id"),
        ("watch 4194305", "there is no process 4194305"),
        ("analyze a b", "unexpected 'b'"),
        ("analyze none.csv", "cannot open none.csv: No such file"),
        ("analyze .", "is a folder"),
        ("analyze x --kind disk", "use gpu or host"),
        ("analyze x --encoding klingon", "does not know the encoding 'klingon'; give --encoding a name"),
        ("explain x --encodng gbk", "did you mean --encoding?"),
        ("--json runs", "options go after it"),
        ("runs status", "unexpected 'status'"),
        ("model run", "unknown action 'run'"),
        ("report", "there are no recordings"),
        ("model", "no action given"),
        ("model trian", "did you mean train?"),
        ("model train --steps 0", "--steps: '0' is not a whole number from 1"),
        ("model train --hidden 24", "24 is not a multiple of 16"),
        ("model train --curvature nan", "'nan' is not a number from 0 to 100"),
        ("model train --output no/such/file", "cannot write no/such/file"),
        ("model train none.csv", "cannot open none.csv"),
        ("model eval .", "found no usable trace"),
        ("model eval --model /dev/null", "it is not a safetensors file"),
        ("model tune", "there is no run to learn from"),
        ("model promote", "there is no candidate"),
        ("model promote abc", "no model's id begins with it"),
        ("model rollback", "nothing to roll back"),
        ("config edit", "use `oomcast config check`"),
    ],
)
def test_bad_usage_exits_2_and_runs_nothing(oomcast, arguments, message):
    done = oomcast(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("oomcast: ")
    assert message in done.stderr
    assert not (oomcast.folder / "ran").exists()


def test_help_is_for_the_last_command_named(oomcast):
    for arguments in ("model train -h", "help model train"):
        assert "Usage: oomcast model train [OPTIONS] [LOG" in oomcast(*arguments.split()).stdout


@pytest.mark.parametrize(
    "arguments", ["--notfy={} run", "run --notfy={} true", "runs {}", "{}", "run --no-hook={} true"]
)
def test_an_error_does_not_quote_a_secret(oomcast, arguments):
    done = oomcast(*arguments.format("https://chat.invalid/hooks/T0PSECRET").split())
    assert (done.returncode, "T0PSECRET" in done.stderr) == (2, False)


def test_explain_names_the_encoding_flag_but_is_not_stopped_by_a_stray_byte(oomcast):
    log = oomcast.folder / "job.log"
    log.write_bytes(b"epoch \0 1\ncaf\xe9\nRuntimeError: CUDA error: out of memory\n")
    done = oomcast("explain", log)
    assert (done.returncode, "out of memory" in done.stdout) == (0, True)
    assert "line 2 is not valid UTF-8; if the file has another encoding, name it with --encoding" in done.stderr
    for encoding in ("gbk", "utf-16le"):
        log.write_bytes("epoch 1\n已杀死\n".encode(encoding))
        assert "--encoding" in oomcast("explain", log).stderr
        assert "host-oom" in oomcast("explain", log, "--encoding", encoding, "--json", "-").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nintervall = 1", "line 2: unknown key 'intervall' (did you mean interval?)"),
        ("[gpu]\nenabled = 'no'", "line 2, gpu.enabled: wrong type of value; write true or false"),
        ("limit = 'big'", "line 1, limit: 'big' is not a size"),
        ("limit = [1]", "line 1, limit: wrong type"),
        ("\n\nlimit = 2GiB", "line 3: "),
    ],
)
def test_a_bad_config_is_refused_with_its_line(oomcast, text, message):
    path = oomcast.configure(text)
    for arguments in (["config", "check"], ["run", "--", "true"]):
        done = oomcast(*arguments)
        assert done.returncode == 2
        assert f"{path} {message}" in done.stderr


def test_the_config_applies_and_flags_come_first(oomcast):
    assert "the defaults apply" in oomcast("config", "check").stdout
    oomcast.configure("limit = '3GiB'\ninterval = 0.5\n[gpu]\nenabled = false\n")
    assert "interval      500 ms" in oomcast("config", "check").stdout
    for flags, limit in (([], "3 GiB"), (["--limit=1G"], "1 GiB")):
        run = LiveRun(oomcast, ["cat"], *flags)
        run.after_samples(0)
        run.finish()
        assert f"of {limit} (--limit)" in run.stderr
        assert "GPUs are turned off" in run.stderr


@pytest.mark.parametrize(
    "failing",
    ["run {} -- no-such-program", "run {} --limit plenty -- true", "run {} --config missing -- true", "watch {} 0"],
)
def test_an_earlier_report_does_not_survive_a_run_that_could_not_start(oomcast, failing):
    flags = "--json report.json --html report.html"
    assert oomcast(*f"run {flags} -- true".split()).returncode == 0
    assert len(list(oomcast.folder.glob("report.*"))) == 2
    assert oomcast(*failing.format(flags).split()).returncode != 0
    assert not list(oomcast.folder.glob("report.*"))


def test_a_script_that_is_taken_for_the_report_by_mistake_is_not_lost(oomcast):
    (oomcast.folder / "train.sh").write_text("#!/bin/sh")
    assert oomcast("run", "--json", "train.sh", "config.yaml").returncode == 127
    assert (oomcast.folder / "train.sh").read_text() == "#!/bin/sh"


def test_a_report_is_empty_while_its_job_runs_and_keeps_its_permissions(oomcast):
    path = oomcast.folder / "report.json"
    path.write_text("earlier")
    path.chmod(0o600)
    assert oomcast("run", "--json", path, "--", "cat", path).stdout == ""
    assert ('"schema"' in path.read_text(), path.stat().st_mode & 0o777) == (True, 0o600)


def test_json_is_written_even_if_the_job_removes_its_folder(oomcast):
    (oomcast.folder / "out").mkdir()
    done = oomcast("run", "--fail-on-leak", "--json", "out/report.json", "--", "rmdir", "out")
    assert done.returncode == 0
    assert "the run was too short to judge" in done.stderr
    assert '"verdict": "unknown"' in (oomcast.folder / "out" / "report.json").read_text()
