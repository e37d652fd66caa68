"""The recordings in tests/data name no real machine, and the commands read them."""

import re
import runpy

import pytest
from harness import JOBS, resource
from recorded import DATA, RECORDINGS, opened, tables_of, unpacked_inputs

NEUTRAL_FOLDERS = ("/usr/bin/", "/usr/lib/", "/lib/", "/lib64/", "/home/user/", "/opt/", "/dev/shm")
ADDRESS = re.compile(r"https://\S+")
PATH = re.compile(r"/[a-z]{3,}[\w.+-]*/[\w.+/-]*", re.ASCII)


def test_each_recording_has_a_job_that_makes_it_again():
    jobs = runpy.run_path(str(JOBS.parent.parent / "scripts" / "make-recordings"))["JOBS"]
    assert {path.stem for path in RECORDINGS.glob("*.oomcast")} == jobs.keys()


def test_no_recording_names_the_machine_that_made_it():
    for path in [*RECORDINGS.glob("*.oomcast"), DATA / "version-2.oomcast"]:
        with opened(path) as database:
            assert database.execute("SELECT host FROM run").fetchall() == [("host",)], path
            assert database.execute("PRAGMA freelist_count").fetchall() == [(0,)], path
            tables = [table for table in tables_of(database) if table != "input"]
            cells = [cell for table in tables for row in database.execute(f"SELECT * FROM {table}") for cell in row]
        inputs = unpacked_inputs(path)
        assert b"private_bytes" in inputs, path
        texts = [cell.decode("latin-1") if isinstance(cell, bytes) else str(cell) for cell in [*cells, inputs]]
        found = {each for text in texts for each in PATH.findall(ADDRESS.sub("", text))}
        assert [each for each in found if not each.startswith(NEUTRAL_FOLDERS)] == [], path


def test_analyze_names_the_holder_in_text_and_json(oomcast):
    path = RECORDINGS / "objects_in_attribute.oomcast"
    top = oomcast.json("analyze", path)["findings"][0]
    assert re.fullmatch(r"Scores\.rows: list, \d+ k items, \+[\d.]+ k/s", top["holder"])
    assert f"holder  {top['holder']}" in oomcast("analyze", path).stdout


@pytest.mark.parametrize(("name", "verdict"), [("brief_rise", "unknown"), ("steady", "stable"), ("heap", "leak")])
def test_analyze_gives_the_verdict_in_json_and_in_its_status(oomcast, name, verdict):
    path = RECORDINGS / f"{name}.oomcast"
    assert oomcast.json("analyze", path)["verdict"] == verdict
    assert oomcast("analyze", path, "--fail-on-leak").returncode == (3 if verdict == "leak" else 0)


def test_analyze_judges_a_recording_of_version_1_by_its_samples(oomcast):
    report = oomcast.json("analyze", DATA / "h100" / "trainer-leak.oomcast")
    assert [alert["level"] for alert in resource(report, "gpu0")["alerts"]] == ["warning", "critical"]
    assert [(event["cause"], event["caught"]) for event in report["events"]] == [("leak", False)]
