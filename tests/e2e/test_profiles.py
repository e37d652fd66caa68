import pytest
from harness import job, python, resource, warnings

FLAGS = ("--interval", "20ms", "--limit", "128MiB")

# It fills a cache for 3 s, and then works for as long as its argument says.
CACHING = """
import sys, time
cache = []
for _ in range(75):
    cache.append(b"x" * (1 << 20))
    time.sleep(0.04)
time.sleep(float(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def impatient(oomcast):
    oomcast.configure("loading_time = '0s'")


def profiles(oomcast):
    return oomcast.json("model", "list")["profiles"]


def test_a_known_warm_up_raises_nothing(oomcast):
    first, _ = oomcast.watched([*python(CACHING), "5"], *FLAGS, "--name", "nightly")
    assert warnings(first)
    (profile,) = profiles(oomcast)
    (run,) = profile["runs"]
    assert (profile["job"], run["memory"]["job"]["peak_bytes"]) == ("nightly", resource(first, "job")["peak_bytes"])

    second, _ = oomcast.watched([*python(CACHING), "0"], *FLAGS, "--name", "nightly")
    assert (resource(second, "job")["alerts"], second["verdict"]) == ([], "stable")
    assert profiles(oomcast) == [profile]

    recording = min((oomcast.home / "runs").iterdir())
    assert warnings(oomcast.json("analyze", recording))
    assert not warnings(oomcast.json("analyze", recording, "--name", "nightly"))
    assert "has no profile" in oomcast.json("analyze", recording, "--name", "weekly")["notices"][0]


def test_only_a_healthy_run_that_succeeds_is_learned_and_its_secrets_are_not(oomcast):
    healthy = python("import sys, time; time.sleep(2); sys.exit(int(sys.argv[1]))")
    oomcast.watched(job("host", "heap", 2), *FLAGS)
    assert oomcast("run", *FLAGS, "--", *healthy, 1).returncode == 1
    assert profiles(oomcast) == []

    oomcast.watched([*healthy, 0, "--token=hunter2"], *FLAGS)
    (path,) = (oomcast.home / "profiles").iterdir()
    assert "--token=***" in path.read_text()

    path.write_text("{")
    assert "the job's profile is not used" in oomcast.watched([*healthy, 0, "--token=other"], *FLAGS)[1]
    assert path.read_text() == "{"

    path.unlink()
    oomcast.configure("[profiles]\nenabled = false")
    oomcast.watched([*healthy, 0], *FLAGS)
    assert profiles(oomcast) == []
