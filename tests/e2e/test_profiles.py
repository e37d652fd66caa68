"""How commands store and use profiles. tests/forecast/profile_test.cpp tests what a profile does to a forecast."""

import json

import pytest
from harness import MIB, job, resource, warnings

FLAGS = ("--interval", "10ms", "--limit", "128MiB")
LEAKING = job("host", "heap", 3)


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


def test_growth_within_the_profile_raises_nothing(oomcast):
    first, _ = oomcast.watched(healthy(), *FLAGS, "--name", "nightly")
    (profile,) = profiles(oomcast)
    (run,) = profile["runs"]
    assert (profile["job"], run["memory"]["job"]["peak_bytes"]) == ("nightly", resource(first, "job")["peak_bytes"])

    # As if that run had used 110 MiB all along, so that the growth below is within the profile at any speed.
    (path,) = (oomcast.home / "profiles").iterdir()
    stored = json.loads(path.read_text())
    stored["runs"][0]["memory"]["job"] |= {"peak_bytes": 110 * MIB, "lows": [110 * MIB], "highs": [110 * MIB]}
    path.write_text(json.dumps(stored))
    before = profiles(oomcast)

    (known, _), (unknown, _) = run_together(oomcast, (["--name", "nightly"], LEAKING), ([], LEAKING))
    assert (resource(known, "job")["alerts"], known["verdict"]) == ([], "stable")
    assert warnings(unknown)
    assert profiles(oomcast) == before

    (recording,) = (oomcast.home / "runs").glob(unknown["run"]["id"] + ".*")
    assert warnings(oomcast.json("analyze", recording))
    assert not warnings(oomcast.json("analyze", recording, "--name", "nightly"))
    assert "has no profile" in oomcast.json("analyze", recording, "--name", "weekly")["notices"][0]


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
