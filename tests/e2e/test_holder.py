"""The census, which counts the items in a job's containers so that the holder of a leak can be named."""

import sys

import pytest
import pythons
from harness import python
from probe_reader import Tables

# The probe hands the census its readers when it first calls it, which it does here on the test's request.
CENSUS = """
import json, sys
from oomcast._hook import census, guard, objects, search
def keep_readers(*readers):
    objects.read_variable, objects.read_dict, _ = readers
sys._oomcast_census = keep_readers
print(flush=True)
while objects.read_dict is None:
    bytes(4 << 20)
def take():
    lines = census.census_lines()
    assert not guard.notices, guard.notices
    return {path: [kind, items, size] for _, path, kind, items, size in lines[1:]}
census.SEARCH_S = census.SIZING_S = 30
"""


@pytest.fixture
def census(reader):
    def run(code, path):
        return reader.output_of_hook_test([path, "-c", CENSUS + code], Tables.ask_for_census)

    return run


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
census.time = search.time = types.SimpleNamespace(monotonic=lambda: next(ticks))
census.SEARCH_S, census.SIZING_S = 500, 50
print(json.dumps([len(take()) > 0, next(ticks)]))
"""
    assert census(code, sys.executable) == [True, pytest.approx(550, abs=5)]


@pytest.mark.parametrize("path", pythons.known())
def test_a_census_leaves_the_dict_from_locals_and_every_other_object_as_it_was(census, path):
    code = """
import gc
def plain(): pass
def train(rate=0.1):
    config = locals()
    exec("added = 1", {}, config)
    rate, data, before = 0.2, [bytes(9000 + i) for i in range(100)], gc.get_referents(plain)
    found = take()
    print(json.dumps([config, found["train().data"][1], gc.get_referents(plain) == before]))
train()
"""
    assert census(code, path) == [{"rate": 0.1, "added": 1}, 100, True]


@pytest.mark.parametrize("path", pythons.known())
def test_cells_other_threads_and_traced_frames_are_read(census, path):
    code = """
import threading
def blobs(): return [bytes(9000 + i) for i in range(100)]
started, done = threading.Event(), threading.Event()
def work():
    fetched = blobs()
    started.set(), done.wait()
def outer(argument, unbound=None):
    cell, last = blobs(), blobs()
    del unbound
    def inner():
        return len(argument) and len(cell) and take()
    return inner()
threading.Thread(target=work).start(), started.wait()
sys.settrace(lambda *_: None)
print(json.dumps(outer(blobs()))), done.set()
"""
    assert {"work().fetched", "inner().argument", "inner().cell", "outer().last"} <= census(code, path).keys()


@pytest.mark.parametrize("path", pythons.known())
def test_a_census_reads_only_the_top_of_a_deep_stack(census, path):
    code = """
sys.setrecursionlimit(10_000)
def descend(depth):
    kept = [bytes(9000 + i) for i in range(100)] if depth == 0 else None
    return descend(depth - 1) if depth else [take()["descend().kept"][1], len(list(search.innermost_frames()))]
print(json.dumps(descend(5000)))
"""
    assert census(code, path) == [100, pytest.approx(300, abs=5)]


def test_the_jobs_profiler_does_not_see_the_census(oomcast):
    code = """
import sys, time
files, kept = set(), []
sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
while "oomcast._hook.census" not in sys.modules:
    kept.append(b"x" * 500_000); time.sleep(0.04)
sys.setprofile(None)
print(files)
"""
    assert oomcast("run", "--interval", "30ms", "--", *python(code)).stdout == "{'<string>'}\n"


@pytest.mark.parametrize("path", pythons.known())
def test_other_threads_do_not_run_during_a_census(census, path):
    code = """
import gc, threading, time
from oomcast._hook.exclusive import exclusively
sys.setswitchinterval(0.003)
before, turns, done = sys.getswitchinterval(), [0], threading.Event()
def work(pause):
    while not done.is_set():
        turns[0] += 1
        pause and time.sleep(pause)
def pass_time():
    start, until = turns[0], time.monotonic() + 0.02
    while time.monotonic() < until: pass
    # Only a stall of the machine makes it take so long that a thread demands its turn.
    return turns[0] - start if time.monotonic() < until + 0.05 else 0
for pause in 0, 0.001:
    threading.Thread(target=work, args=[pause]).start()
met = [exclusively(pass_time) for _ in range(8)]
done.set()
print(json.dumps([sorted(met)[:7], gc.isenabled(), sys.getswitchinterval() == before]))
"""
    assert census(code, path) == [[0] * 7, True, True]
