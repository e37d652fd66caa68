"""How commands store and use profiles. tests/forecast/profile_test.cpp tests what a profile does to a forecast."""

import json

import pytest
from harness import MIB, job, resource, warnings

FLAGS = ("--interval", "10ms", "--limit", "128MiB")
LEAKING = job("host", "heap", 3)
EXCUSED = "the earlier runs in the job's profile grew as much"


@pytest.fixture(autouse=True)
def no_loading_time(oomcast):
    oomcast.configure("loading_time = '0s'")


def healthy(*arguments, status=0):
    """The shortest job that a profile learns from."""
    return ["sh", "-c", f"sleep 2; exit {status}", *arguments]


def profiles(oomcast):
    return oomcast.json("model", "list")["profiles"]


def run_together(oomcast, *runs):
    """Each run is a list of flags and a command. Returns the report and the standard error of each."""
    paths = [oomcast.folder / f"report{number}.json" for number in range(len(runs))]
    started = [
        oomcast.start("run", "--json", path, *FLAGS, *flags, "--", *command)
        for path, (flags, command) in zip(paths, runs, strict=True)
    ]
    errors = [oomcast.complete(process).stderr for process in started]
    return [(json.loads(path.read_text()), error) for path, error in zip(paths, errors, strict=True)]


@pytest.mark.parametrize(
    ("variable", "value", "argument", "count"),
    [
        ("COLOUR", "Zq7vK2mX9pLw", "Zq7vK2mX9pLw", 1),
        ("SESSION_TOKEN", "Zq7vK2mX9pLw", "Zq7vK2mX9pLw", 0),
        ("SESSION_TOKEN", "my-experiment-Zq7vK2mX9p", "my-experiment-1", 1),
    ],
)
def test_a_command_that_turns_out_to_hold_a_secret_gets_no_profile(oomcast, variable, value, argument, count):
    oomcast.env |= {"NAME": variable, "TEXT": value}
    oomcast.watched(["sh", "-c", 'exec env "$NAME=$TEXT" sleep 2', argument], *FLAGS)
    assert len(profiles(oomcast)) == count


def learn_roomy_profile(oomcast):
    """Gives the job `nightly` a profile that `LEAKING` stays within. Returns the profile's file."""
    first, _ = oomcast.watched(healthy(), *FLAGS, "--name", "nightly")
    (profile,) = profiles(oomcast)
    (run,) = profile["runs"]
    assert (profile["job"], profile["project"]) == ("nightly", str(oomcast.folder.resolve()))
    assert run["memory"]["job"]["peak_bytes"] == resource(first, "job")["peak_bytes"]

    # As if that run had used 110 MiB all along, so that the growth is within the profile at any speed.
    (path,) = (oomcast.home / "profiles").iterdir()
    stored = json.loads(path.read_text())
    stored["runs"][0]["memory"]["job"] |= {"peak_bytes": 110 * MIB, "lows": [110 * MIB], "highs": [110 * MIB]}
    path.write_text(json.dumps(stored))
    return path


def test_growth_within_the_profile_raises_nothing(oomcast):
    learn_roomy_profile(oomcast)
    before = profiles(oomcast)

    (known, summary), (unknown, _) = run_together(oomcast, (["--name", "nightly"], LEAKING), ([], LEAKING))
    assert (resource(known, "job")["alerts"], known["verdict"]) == ([], "stable")
    assert warnings(unknown)
    assert EXCUSED in summary
    assert EXCUSED in oomcast("report", known["run"]["id"]).stdout
    assert EXCUSED not in str(unknown["notices"])
    assert profiles(oomcast) == before

    (recording,) = (oomcast.home / "runs").glob(unknown["run"]["id"] + ".*")
    assert warnings(oomcast.json("analyze", recording))
    assert not warnings(oomcast.json("analyze", recording, "--name", "nightly"))
    assert "has no profile" in oomcast.json("analyze", recording, "--name", "weekly")["notices"][0]


def test_no_profile_excuses_growth_under_fail_on_leak(oomcast):
    learn_roomy_profile(oomcast)
    (excused, _), (strict, _) = run_together(
        oomcast, (["--name", "nightly"], LEAKING), (["--name", "nightly", "--fail-on-leak"], LEAKING)
    )
    assert not warnings(excused)
    assert warnings(strict)

    recording = oomcast.recording_of(excused)
    assert not warnings(oomcast.json("analyze", recording))
    replayed = oomcast("analyze", recording, "--fail-on-leak", "--json", "-")
    assert warnings(json.loads(replayed.stdout))
    assert oomcast("report", recording, "--fail-on-leak").returncode == replayed.returncode


def test_a_profile_excuses_nothing_in_another_project(oomcast):
    path = learn_roomy_profile(oomcast)
    # This is the file that the same profile has if it names no project.
    stored = json.loads(path.read_text())
    del stored["project"]
    path.with_name("cf2dbeef67d8.json").write_text(json.dumps(stored))
    assert "not used, because it names no project" in oomcast("model", "list").stdout

    oomcast.folder /= "other"
    oomcast.folder.mkdir()
    report, _ = oomcast.watched(LEAKING, *FLAGS, "--name", "nightly")
    assert warnings(report)


def test_only_a_healthy_run_that_succeeds_is_learned_and_its_secrets_are_not(oomcast, tmp_path):
    disabled = tmp_path / "disabled.toml"
    disabled.write_text("[profiles]\nenabled = false")
    results = run_together(
        oomcast,
        ([], job("host", "heap", 2)),
        ([], healthy(status=1)),
        (["--config", disabled], healthy()),
        ([], healthy("--token=hunter2")),
    )
    assert [report["run"]["exit_code"] for report, _ in results] == [0, 1, 0, 0]
    (path,) = (oomcast.home / "profiles").iterdir()
    assert "--token=***" in path.read_text()

    path.write_text("{")
    assert "the job's profile is not used" in oomcast.watched(healthy("--token=other"), *FLAGS)[1]
    assert path.read_text() == "{"
