"""Naming the container that holds a leak."""

import json
import re
import subprocess
import sys

import pytest
import pythons
from harness import python

CENSUS = """
import json, sys
from oomcast._hook import census, guard
def take():
    lines = census.census_lines()
    assert not guard.notices, guard.notices
    return {path: [kind, items, size] for _, path, kind, items, size in lines[1:]}
census.SEARCH_S = census.SIZING_S = 30
"""


@pytest.fixture
def census(oomcast, build_dir):
    def run(code, path):
        oomcast.env["PYTHONPATH"] = str(build_dir / "lib" / "oomcast" / "python")
        done = oomcast.complete(oomcast.spawn([path, "-c", CENSUS + code], stdin=subprocess.DEVNULL))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_the_growing_container_is_named_and_not_the_largest(oomcast):
    code = """
import time
class Scores:
    def __init__(self):
        self.rows, self.losses, self.vocabulary = [], [], [str(i) for i in range(1_000_000)]
def main():
    scores = Scores()
    for step in range(200):
        scores.rows.extend(bytes(1000) + b"%d" % i for i in range(400))
        scores.losses.extend([0.5] * 500)
        time.sleep(0.04)
main()
"""
    report, said = oomcast.watched(python(code), "--interval", "30ms")
    top = report["findings"][0]
    assert re.fullmatch(r"Scores\.rows: list, \d+ k items, \+[\d.]+ k/s", top["holder"])
    assert top["container"]["items_per_s"] == pytest.approx(top["bytes_per_s"] / 1050, rel=0.25)
    assert f"holder  {top['holder']}" in said
    assert oomcast.json("report")["findings"][0]["holder"] == top["holder"]


def test_a_healthy_job_gets_no_census(oomcast):
    code = "import sys, time\nfor _ in range(100): bytes(range(256)) * 8000; time.sleep(0.02)\n"
    code += "sys.exit('oomcast._hook.census' in sys.modules)"
    oomcast.watched(python(code), "--interval", "20ms")


@pytest.mark.parametrize("path", pythons.known())
def test_the_usual_hiding_places_are_found(census, path):
    code = """
import collections, functools
def blobs(): return [bytes(50_000 + i) for i in range(100)]
HISTORY = blobs()
class Model:
    registry = dict(enumerate(blobs()))
    __slots__ = ["outputs"]
def make_hook():
    seen = collections.deque(blobs())
    def hook(): return seen
    return hook
def batches():
    kept = blobs()
    yield
@functools.lru_cache(maxsize=None)
def load(i): return i
def main():
    model, hook, pending, logs = Model(), make_hook(), batches(), collections.defaultdict(list)
    model.outputs, logs["loss"], local = set(blobs()), blobs(), blobs()
    next(pending), [load(i) for i in range(1000)]
    print(json.dumps(take()))
main()
"""
    found = census(code, path)
    places = ["HISTORY", "Model.registry", "Model.outputs", "hook().seen", "batches().<local>", "main().local"]
    for place in [*places, "main().logs['loss']"]:
        assert found[place][1:] == [100, pytest.approx(50_000, rel=0.02)], place
    assert found["load"][:2] == ["lru_cache", 1000]


@pytest.mark.parametrize("path", pythons.known())
def test_a_census_runs_none_of_the_jobs_code_and_keeps_nothing_alive(census, path):
    code = """
import gc, weakref
touched = []
def touch(*_): touched.append(1); return 0
class Meta(type):
    __getattribute__ = __eq__ = __hash__ = touch
class Touchy(list, metaclass=Meta):
    __len__ = __iter__ = __reversed__ = __getattribute__ = __sizeof__ = __repr__ = __bool__ = __eq__ = touch
    __dict__ = __class__ = property(touch)
class Batch: pass
def main():
    batch, touchy, nest = Batch(), Touchy(range(50_000)), [Touchy() for _ in range(50_000)]
    alive, kept = weakref.ref(batch), 7
    found = take()
    del batch
    print(json.dumps([found["main().touchy"][:2], touched, alive() is None, kept]))
gc.disable()
main()
"""
    assert census(code, path) == [["Touchy", 50_000], [], True, 7]


def test_a_census_stops_when_its_time_is_up(census):
    code = """
import itertools, types
tree = [[[bytes(i) for i in range(9)] for _ in range(40)] for _ in range(40)]
ticks = itertools.count()
census.time, census.SEARCH_S, census.SIZING_S = types.SimpleNamespace(monotonic=lambda: next(ticks)), 500, 50
print(json.dumps([len(take()) > 0, next(ticks)]))
"""
    assert census(code, sys.executable) == [True, pytest.approx(550, abs=5)]
