"""The survey, which lists a job's running loops and its containers with a capacity, without disturbing either."""

import sys
import textwrap

import pytest
import pythons
from probe_reader import Tables

# The probe hands the hook its readers when it first calls it, which it does here on the test's request.
SURVEY = """
import json, sys
from oomcast._hook import guard, loops, objects, survey
def keep_readers(*readers):
    objects.read_variable, objects.read_dict, objects.read_stack = readers
sys._oomcast_survey = keep_readers
print(flush=True)
while objects.read_dict is None:
    bytes(4 << 20)
survey.LOOPS_S = survey.CONTAINERS_S = 30
seen = []
def lines():
    found = survey.survey_lines()
    assert not guard.notices, guard.notices
    return found[1:]
def look():
    seen.append([["guess" if line[2] == "guess" else line[1], *line[6:8]] for line in lines()])
"""


@pytest.fixture
def survey(reader):
    def run(code, path=sys.executable):
        command = [path, "-c", SURVEY + textwrap.dedent(code) + "\nprint(json.dumps(seen))"]
        return reader.output_of_hook_test(command, Tables.ask_for_survey)

    return run


@pytest.mark.parametrize("path", pythons.known())
def test_a_loops_length_is_read_through_its_wrappers_and_no_item_is_lost(survey, path):
    code = """
    import itertools
    rows = list(range(30))
    def third(iterable):
        count = 0
        for _ in iterable:
            count += 1
            if count == 3:
                look()
        assert count == 30, count
    third(range(30))
    third(rows)
    third(reversed(rows))
    third(dict.fromkeys(rows).items())
    third(enumerate(tuple(rows)))
    third(zip(range(1000), rows, itertools.count()))
    third(map(str, set(rows)))
    """
    assert survey(code, path) == [[["loop", 3, 30]]] * 7


@pytest.mark.parametrize("path", pythons.known())
def test_loops_are_found_wherever_a_frame_keeps_them(survey, path):
    code = """
    import contextlib
    def nested(shared):
        with contextlib.nullcontext(), contextlib.nullcontext():
            for epoch in range(5):
                try:
                    raise KeyError
                except KeyError:
                    for step in range(7):
                        if (epoch, step) == (1, 2):
                            look()
                        lambda: (shared, epoch)
    nested(None)
    [look() for i in range(9) if i == 3]
    def batches():
        for i in range(11):
            yield i
    for batch in batches():
        if batch == 4:
            look()
    """
    assert survey(code, path) == [[["loop", 2, 5], ["loop", 3, 7]], [["loop", 4, 9]], [["guess", 5, 11]]]


@pytest.mark.parametrize("path", pythons.known())
def test_a_loop_that_has_been_left_is_not_read(survey, path):
    code = """
    def leave():
        try:
            for i in range(5):
                return i
        finally:
            look()
    leave()
    for i in range(5):
        break
    look()
    for i in range(5):
        pass
    else:
        look()
    class Finalized:
        def __iter__(self): return self
        def __next__(self): return 1
        def __del__(self): look()
    def fail():
        for _ in enumerate(Finalized()):
            for _ in range(5):
                raise KeyError
    try:
        fail()
    except KeyError:
        pass
    """
    assert survey(code, path) == [[], [], [], []]


@pytest.mark.parametrize("path", pythons.oldest_and_newest())
def test_reading_a_file_is_measured_in_bytes(survey, path, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("123456789\n" * 100_000)
    code = f"""
    import csv
    with open({str(table)!r}) as file:
        for number, row in enumerate(csv.reader(file)):
            if number == 50_000:
                look()
    assert number == 99_999
    """
    assert survey(code, path) == [[["file", pytest.approx(500_000, rel=0.3), 1_000_000]]]


@pytest.mark.parametrize("path", pythons.oldest_and_newest())
def test_no_method_of_the_jobs_is_called(survey, path):
    code = """
    import os
    def forbidden(*_): os._exit(1)
    class Rows:
        __len__ = __getattr__ = forbidden
        def __getitem__(self, i): return range(3)[i]
    class Listed(list):
        __len__ = __length_hint__ = forbidden
    class Meta(type):
        __eq__ = __hash__ = forbidden
    class Iterator(metaclass=Meta):
        __length_hint__ = __reduce__ = __getattr__ = forbidden
        def __init__(self): self.inner = iter(range(3))
        def __iter__(self): return self
        def __next__(self): return next(self.inner)
    for iterable in Rows(), Listed([0, 1, 2]), Iterator():
        for item in iterable:
            if item == 0:
                look()
    """
    assert [found[1:] for found in survey(code, path)] == [[], [["loop", 1, 3]], [["loop", 1, 3]]]


@pytest.mark.parametrize("path", pythons.oldest_and_newest())
def test_containers_with_a_capacity_are_listed_with_the_size_of_an_item(survey, path):
    code = """
    import collections, functools, queue
    def blobs(): return [bytes(50_000 + i) for i in range(20)]
    recent = collections.deque(blobs(), maxlen=100)
    unbounded = collections.deque(blobs())
    waiting = queue.Queue(200)
    for blob in blobs():
        waiting.put(blob)
    class Memory:
        def __init__(self): self.capacity, self.items = 300, blobs()
    memory = Memory()
    class Tokenizer:
        def __init__(self): self.max_length, self.outputs = 512, blobs()
    tokenizer = Tokenizer()
    @functools.lru_cache(maxsize=400)
    def load(i): return bytes(50_000 + i)
    for i in range(20):
        load(i)
    seen = {name: [done, total, host, gpu] for _, _, _, name, _, _, done, total, host, gpu in lines()}
    """
    size = pytest.approx(50_000, rel=0.3)
    assert survey(code, path) == {
        "recent": [20, 100, size, 0],
        "Queue.queue": [20, 200, size, 0],
        "Memory.items": [20, 300, size, 0],
        "load": [20, 400, size, 0],
    }


@pytest.mark.parametrize("path", pythons.known())
def test_a_buffer_of_the_jobs_own_has_the_capacity_that_its_length_is_compared_with(survey, path):
    code = """
    import dataclasses, types
    def blobs(): return [bytes(50_000 + i) for i in range(20)]
    WINDOW, options, memo = 100, types.SimpleNamespace(keep=500), dict(enumerate(blobs()))
    @dataclasses.dataclass
    class Pool:
        images: list
        size: int
        def add(self, image):
            if self.size <= len(self.images):
                self.images[hash(image) % self.size] = image
            else:
                self.images.append(image)
    class Window:
        def __init__(self): self.frames, self.rows = blobs(), blobs()
        def update(self):
            for frame in ():
                self.frames.append(frame)
                if len(self.frames) > WINDOW:
                    self.frames.pop(0)
        def flush(self):
            if len(self.rows) < 700:
                return
            self.rows = []
    class Expiring:
        def __init__(self): self.maxsize, self.ttl, self.entries = 600, 60, blobs()
    def remember(key):
        if len(memo) < options.keep:
            memo[key] = key
    def make_cache(size, kept):
        return lambda: kept.pop() if len(kept) == size else None
    pool, window, cache, expiring = Pool(blobs(), 200), Window(), make_cache(300, blobs()), Expiring()
    def shuffle(buffer):
        found = lines()
        for item in ():
            if len(buffer) < 400:
                buffer.append(item)
                continue
            print(item)
        return found
    seen = {line[3]: [line[2], line[6], line[7]] for line in shuffle(blobs())}
    """
    capacities = {"Window.frames": 100, "Pool.images": 200, "<lambda>().kept": 300, "shuffle().buffer": 400}
    capacities |= {"memo": 500, "Window.rows": 700}
    expected = {name: ["exact", 20, each] for name, each in capacities.items()}
    assert survey(code, path) == expected | {"Expiring.entries": ["at-most", 20, 600]}


@pytest.mark.parametrize("path", pythons.known())
def test_a_length_that_is_tested_for_another_reason_is_no_capacity(survey, path):
    code = """
    import os, random
    class Key:
        def __hash__(self): return 1 if "history" not in globals() else os._exit(1)
    class Options: pass
    options, log = Options(), {}
    vars(options).update({Key(): 0, "size": 5})
    history = [bytes(50_000 + i) for i in range(20)]
    def train():
        for step in ():
            rate = 0.1 if len(history) < 100 else 1
            history.append(rate)
            if len(history) >= 200:
                log[step] = random.sample(history, 8)
            if len(history) == 300:
                print("done")
            if len(history) > options.size:
                history.pop()
        while len(history) < 500 and not log:
            history.append(None)
        while len(history) < 600:
            history.append(None)
        for step in ():
            if len(history) >= 700:
                break
            history.append(step)
        while history:
            history.pop()
        return len(history) < 400
    def infer():
        while len(history) < 800:
            history.append(None)
    look()
    """
    assert survey(code, path) == [[]]


@pytest.mark.parametrize("path", pythons.known())
def test_no_file_of_the_jobs_stands_in_for_the_standard_library(survey, reader, tmp_path, path):
    for name in ("dis", "opcode", "_opcode_metadata"):
        (tmp_path / f"{name}.py").write_text("import os; os._exit(1)")
    reader.env["PYTHONPATH"] = str(tmp_path)
    assert survey("for i in range(1): look()", path) == [[["loop", 1, 1]]]


@pytest.mark.parametrize("path", pythons.known())
def test_a_length_is_exact_only_for_a_loop_that_keeps_every_item(survey, path):
    exact = [
        "for i in range(1): rows = job.cat([rows, look()], dim=0)",
        "for i in range(1): job.rows = job.cat((job.rows, look()))",
        "for i in range(1): rows.append(look())",
        "for i in range(1): job.rows.extend([look()])",
        "for i in range(1): table[i] = look()",
        "for row in library.each(map(look, range(1))): rows.append(row)",
        "rows = []\n for i in range(1): rows += [look()]",
        "for i in range(1): table[i] = vars(job).get(i, look())",
        "[look() for i in range(1)]",
        "{i: look() for i in range(1)}",
        "for i in range(1):\n  part = []; part.append(look()); rows.append(part)",
        "for i in range(1):\n  table.pop(i, None); rows.append(look())",
        "for i in range(1):\n  for j in []: break\n  rows.append(look())",
    ]
    at_most = [
        "for i in range(1): look()",
        "for row in library.each(map(look, range(1))): pass",
        "for i in range(1): rows.count(look())",
        "for i in range(1): table[i] = table.get(i, look())",
        "for i in range(1):\n  if i not in table: table[i] = look()",
        "total = 0\n for i in range(1): total += len([look()])",
        "for i in range(1): rows = []; rows += [look()]",
        "for i in range(9):\n  rows.append(look())\n  if i == 0: break",
        "for i in itertools.islice(range(9), 1): rows.append(look())",
        "for i in range(1): rows.append(look()); rows.pop(0)",
        "for i in range(1): batch = job.cat([rows, look()])",
        "for i in range(1): rows = job.cat([rows, look()])[-9:]",
        "for i in range(1): rows.append(look()); joined = job.cat(rows); rows = [joined[1:]]",
        "for i in range(1): rows.append(look()); rows = rows[-9:]",
        "for i in range(1): job.rows.append(look()); job.rows = []",
        "for i in range(1): table[i] = look(); table.pop(i - 9, None)",
        "for i in range(1): rows.append(look()); del rows[:-9]",
    ]
    code = f"""
    import itertools, types
    library = types.ModuleType("library")
    source = "def each(items):\\n for item in items: yield item"
    exec(compile(source, "/site-packages/library.py", "exec"), vars(library))
    seen = {{}}
    def look(*_): seen[loop] = lines()[-1][2]
    for loop in {exact + at_most}:
        exec("def run(rows, table, job):\\n " + loop)
        run([], {{}}, types.SimpleNamespace(rows=[], cat=lambda parts, dim=0: parts))
    """
    assert survey(code, path) == dict.fromkeys(exact, "exact") | dict.fromkeys(at_most, "at-most")


@pytest.mark.parametrize("path", pythons.known())
def test_the_length_of_another_threads_loop_is_a_guess(survey, path):
    code = """
    import threading
    def beat():
        for i in range(9):
            has_started.set()
            forever.acquire()
    has_started, forever = threading.Event(), threading.Semaphore(0)
    threading.Thread(target=beat, daemon=True).start()
    has_started.wait()
    look()
    """
    assert survey(code, path) == [[["guess", 1, 9]]]


@pytest.mark.parametrize("path", pythons.known())
def test_the_iterators_that_an_exception_has_freed_are_not_read(survey, path):
    code = """
    import io
    def reuse_freed_memory_and_look():
        texts = [str(i) * length for length in range(1, 9) for i in range(200)]
        iterators = [iter(range(77)) for _ in range(200)]
        [hash(text) for text in texts]
        look()
    class File(io.RawIOBase):
        def __next__(self): return 1
        def close(self): reuse_freed_memory_and_look()
    def generator():
        try:
            yield
        finally:
            reuse_freed_memory_and_look()
    def fail(make):
        for _ in make():
            for _ in range(5):
                raise KeyError
    for make in File, generator:
        try:
            fail(make)
        except KeyError:
            pass
    """
    assert survey(code, path) == [[["loop", 1, 2]], [["loop", 2, 2]]]


@pytest.mark.parametrize("path", pythons.oldest_and_newest())
def test_the_pools_of_the_standard_library_show_their_progress(survey, path):
    code = """
    import concurrent.futures, multiprocessing.pool, signal, threading
    def only_loops(total):
        seen.append([line[6:8] for line in lines() if line[1] == "loop" and line[2] != "guess" and line[7] == total])
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for number in pool.map(int, range(10)):
            if number in (0, 4):
                only_loops(9)
        gate = threading.Semaphore(3)
        for index, _ in enumerate(concurrent.futures.as_completed([pool.submit(gate.acquire) for _ in range(20)])):
            if index == 2:
                only_loops(20)
                gate.release(17)
    def work(number):
        if number == 6:
            signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
            gate.acquire()
    def interrupt(_, frame):
        if frame.f_code.co_name == "wait":
            signal.setitimer(signal.ITIMER_REAL, 0)
            only_loops(30)
            gate.release()
    signal.signal(signal.SIGALRM, interrupt)
    multiprocessing.pool.ThreadPool(1).map(work, range(30), chunksize=2)
    """
    first, later, completed, mapped = survey(code, path)
    assert (first, later, completed) == ([[0, 9]], [[4, 9]], [[3, 20]])
    assert mapped == [[pytest.approx(3, abs=3), 30]]


def test_each_run_of_an_inner_loop_has_its_own_identity(survey):
    code = """
    for epoch in range(3):
        for step in range(2):
            seen.append([line[5] for line in lines()])
    """
    outer, inner = zip(*survey(code), strict=True)
    assert (len(set(outer)), len(set(inner))) == (1, 3)


def test_an_iterator_that_a_while_loop_uses_is_found_in_its_variable(survey):
    code = """
    def train():
        batches = iter(range(50))
        while next(batches) < 7:
            pass
        seen.extend([line[2], *line[6:8]] for line in lines())
    train()
    """
    assert survey(code) == [["at-most", 8, 50]]


def test_the_probe_lists_large_blocks_until_they_are_freed(reader):
    code = "a, b, c = bytes(20 << 20), bytes(30 << 20), bytes(1 << 20); del a; print(flush=True); input()"
    process = reader.start([sys.executable, "-c", code])
    process.stdout.readline()
    assert reader.next_tables().block_sizes() == [pytest.approx(30 << 20, rel=0.01)]
