"""What the probe publishes, read by a stand-in for the watcher."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import pythons
from harness import MIB

WAYS = ["malloc", "calloc", "realloc", "shrinking_realloc", "reallocarray", "aligned_alloc", "memalign"]
WAYS += ["posix_memalign", "valloc", "new", "nothrow_new", "sized_delete", "aligned_new"]
WAYS += ["mmap", "mremap", "partial_munmap"]

PRELUDE = """
import ctypes, os, sys
leaky = ctypes.CDLL(sys.argv[1])
def take(way, size, count):
    leaky.take(way.encode(), ctypes.c_size_t(size), count)
def pause():
    print(flush=True)
    sys.stdin.readline()
"""


@pytest.fixture
def script(programs, tmp_path):
    def command(code, python=sys.executable, name="job.py"):
        path = tmp_path / name
        path.write_text(PRELUDE + code)
        return [python, str(path), str(programs / "libleaky.so")]

    return command


def line_of(code, text):
    return (PRELUDE + code).split(text)[0].count("\n") + 1


def resume(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "\n"


@pytest.mark.parametrize("build", ["liboomcast_probe.so", "liboomcast_probe_cxx.so"])
def test_the_probe_loads_nothing_but_libc_and_exports_only_hooks(probe, build):
    probe = probe.with_name(build)
    dynamic = subprocess.check_output(["readelf", "--dynamic", probe], text=True)
    assert re.findall(r"NEEDED.*\[(?!ld-linux)(.*)\]", dynamic) == ["libc.so.6"]
    listed = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--demangle", probe], text=True)
    exported = {line.split(maxsplit=2)[2].split("(")[0] for line in listed.splitlines()}
    heap = {"malloc", "calloc", "realloc", "reallocarray", "free", "aligned_alloc", "memalign", "posix_memalign"}
    operators = {"operator new", "operator new[]", "operator delete", "operator delete[]"}
    others = {"valloc", "pvalloc", "mmap", "mmap64", "mremap", "munmap", "__asan_default_options"}
    others |= {"execve", "execv", "execvp", "execvpe", "execl", "execle", "execlp", "fexecve", "execveat"}
    others |= {"posix_spawn", "posix_spawnp", "system", "popen", "pclose", "fclose"}
    others |= {"getenv", "dlopen", "prctl", "syscall", "oomcast_poll_requests"}
    assert exported == heap | others | (operators if "cxx" in build else set())


def expect_counted_and_forgotten(reader, script, way, rounding=1.0):
    # About 1,000 samples, so 15% is five standard deviations.
    process = reader.start(script(f"take('{way}', 65536, 8192); pause(); leaky.give_back(); pause()"))
    tables = reader.next_tables()
    process.stdout.readline()
    assert 0.85 < tables.live_in("take") / (512 * MIB) < 1.15 * rounding
    resume(process)
    assert tables.live_in("take") == 0


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_allocate_is_counted_once_and_forgotten_exactly(reader, script, way):
    expect_counted_and_forgotten(reader, script, way)


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
@pytest.mark.parametrize("way", ["malloc", "realloc", "new", "sized_delete", "aligned_new"])
def test_allocations_are_counted_in_front_of_another_allocator(reader, probe, script, allocator, way):
    reader.env["LD_PRELOAD"] = f"{probe.with_name('liboomcast_probe_cxx.so')}:{allocator}"
    # A block that has grown counts by its usable size, and tcmalloc grows one by up to a quarter more than is asked.
    expect_counted_and_forgotten(reader, script, way, 1.25 if way == "realloc" and "tcmalloc" in allocator else 1.0)


def test_tiny_blocks_count_with_their_overhead(reader, script):
    tables = reader.left_by(script("leaky.decode(ctypes.c_size_t(1), 8 << 20); pause()"))
    assert tables.live_in("<module>") == pytest.approx(32 * 8 * MIB, rel=0.3)


def test_more_samples_than_the_table_holds_are_thinned_without_bias(reader, script):
    """The mappings are never touched, so this takes only address space."""
    process = reader.start(script("take('mmap', 64 << 20, 1024); pause(); leaky.give_back(); pause()"))
    tables = reader.next_tables()
    process.stdout.readline()
    assert tables.live_in("take") == pytest.approx(64 * 1024 * MIB, rel=0.05)
    resume(process)
    assert tables.live_in("take") == 0
    assert tables.header()["dropped"] == 0


def test_full_tables_count_their_drops_and_stay_under_8_mib(reader, script):
    code = """
def nest(depth, n):
    if depth == 0:
        return take('mmap', 1 << 20, 1)
    if n & 1:
        return nest(depth - 1, n >> 1)
    return nest(depth - 1, n >> 1)
for n in range(60000):
    nest(40, n)
pause()
"""
    process = reader.start(script(code))
    tables = reader.next_tables()
    process.stdout.readline()
    assert tables.header()["dropped"] > 0
    # The library's zeroed data is the nameless mapping that follows it.
    mappings = re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{process.pid}/smaps").read_text())
    own = [
        each
        for before, each in zip(["", *mappings], mappings, strict=False)
        if "oomcast" in each.split("\n")[0] or "liboomcast_probe" in before
    ]
    assert 4 * 1024 < sum(int(re.search(r"\nRss: +(\d+)", each)[1]) for each in own) < 8 * 1024


def test_a_forked_child_counts_only_its_own(reader, script):
    code = """
take('malloc', 16 << 20, 4)
def in_child():
    leaky.give_back()
    leaky.take(b'malloc', ctypes.c_size_t(16 << 20), 2)
if os.fork() == 0:
    in_child()
    os._exit(0)
os.wait()
pause()
"""
    parent = reader.left_by(script(code))
    child = reader.next_tables()
    assert child.pid != parent.pid
    assert (parent.live_in("take"), parent.live_in("in_child")) == (pytest.approx(64 * MIB, rel=0.05), 0)
    assert (child.live_in("take"), child.live_in("in_child")) == (0, pytest.approx(32 * MIB, rel=0.05))


@pytest.mark.parametrize("python", pythons.known())
def test_the_python_stack_is_right_without_the_gil(reader, script, python):
    code = """
import threading
class Décodeur:
    def __init__(self):
        for _ in self.帧():
            pass
    def 帧(self):
        yield take('malloc', 16 << 20, 1)
def work():
    Décodeur()  # made
thread = threading.Thread(target=work)
thread.start()
thread.join()
pause()
"""
    command = script(code, python, "训练 😀.py")
    site = max(reader.left_by(command).sites(), key=lambda each: each.live)
    assert site.python[:4] == [
        (command[1], "take", line_of(code, "leaky.take")),
        (command[1], "帧", line_of(code, "yield")),
        (command[1], "__init__", line_of(code, "for _")),
        (command[1], "work", line_of(code, "# made")),
    ]
    assert site.python[-1][1] == "_bootstrap"
    assert site.libraries[0] == command[2]


@pytest.mark.parametrize("python", pythons.known())
def test_the_interpreters_own_frames_are_not_sampled(reader, script, python):
    code = """
def descend(depth):
    return descend(depth - 1) if depth else pause()
# Before 3.11, frames are on the heap, and each call also takes room on the thread's stack.
depth = 200_000 if sys.version_info >= (3, 11) else 900
sys.setrecursionlimit(depth + 100)
descend(depth)
"""
    sites = reader.left_by(script(code, python)).sites()
    assert [site.python[0] for site in sites if site.origin == "mapping"] == []


@pytest.mark.parametrize("python", pythons.unknown())
def test_an_unknown_python_gives_native_stacks_only(reader, script, python):
    command = script("take('malloc', 16 << 20, 1); pause()", python)
    site = max((each for each in reader.left_by(command).sites() if each.origin == "heap"), key=lambda each: each.live)
    assert (site.python, site.libraries[0]) == ([], command[2])


@pytest.mark.parametrize("python", pythons.known())
def test_small_objects_are_sampled_only_while_the_watcher_asks(reader, script, python):
    code = """
class Node:
    __slots__ = ('link', 'a', 'b', 'c')
def grow(head):
    for _ in range(500000):
        node = Node()
        node.link, head = head, node
    return head
def halves():
    return [n * 0.5 for n in range(500000)]
first = grow(None); pause()
second = grow(None), halves(); pause()
third = grow(None); pause()
"""
    process = reader.start(script(code, python))
    tables = reader.next_tables()

    def live(origin):
        return sum(site.live for site in tables.sites() if site.origin == origin)

    process.stdout.readline()

    assert live("arena") > 24 * MIB
    assert live("object") == 0
    tables.ask_for_objects(60)
    resume(process)
    assert live("object") == pytest.approx(32e6, rel=0.35)
    assert live("recyclable_object") == pytest.approx(16e6, rel=0.45)
    tables.ask_for_objects(-5)
    resume(process)
    assert live("object") == 0
