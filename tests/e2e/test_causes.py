"""Real leaks of each kind, and what is said to cause them."""

import json
import re

import pytest
from harness import JOBS, MIB, job, own_loader, python, resource

FAST = ("--limit", "2GiB", "--interval", "50ms")
SOURCE = JOBS / "causes.py"


def marked_line(mark):
    (number,) = [n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"# {mark}")]
    return number


@pytest.fixture
def leak(programs):
    return lambda way, seconds=4, library="libleaky.so": job("causes", way, seconds, programs / library)


def blame(finding):
    return finding["cause"], finding["file"], finding["line"], finding["library"]


@pytest.mark.parametrize(("way", "processes"), [("native", 1), ("forked", 2), ("spawned", 2)])
def test_a_native_leak_is_one_finding_with_its_line_and_library(oomcast, leak, way, processes):
    report, said = oomcast.watched(leak(way), *FAST)
    top = report["findings"][0]
    assert blame(top) == ("native-leak", str(SOURCE), marked_line("native"), "libleaky.so")
    assert (top["symbol"], top["processes"]) == ("fill_buffer", processes)
    assert top["bytes_per_s"] == pytest.approx(20 * MIB, rel=0.3)
    assert top["stacks"][0]["frames"][-1]["file"].endswith("leaky.cpp")
    assert ("replace the workers" in top["advice"]) == (processes > 1)
    assert f"causes.py:{marked_line('native')} decode > libleaky.so > fill_buffer" in said


@pytest.mark.parametrize("way", ["beside_idle_threads", "filling_pool"])
def test_more_threads_or_workers_do_not_hide_a_leak(oomcast, leak, way):
    report, _ = oomcast.watched(leak(way, 5), *FAST)
    assert blame(report["findings"][0]) == ("native-leak", str(SOURCE), marked_line("native"), "libleaky.so")


def test_the_heap_of_a_process_without_the_probe_is_not_taken_for_fragmented(oomcast, leak):
    # Started as a program itself, the loader counts as static.
    top = oomcast.watched([own_loader(), *leak("native")], *FAST)[0]["findings"][0]
    assert (top["cause"], top["advice_ids"]) == ("unattributed", ["use-the-probe"])


def test_a_leak_in_a_library_that_binds_to_libc_directly_is_not_taken_for_fragmentation(oomcast, leak, programs):
    _, script, *arguments = leak("native")
    code = f"import ctypes, os, runpy, sys; ctypes.CDLL('{programs}/libleaky.so', os.RTLD_DEEPBIND); del sys.argv[0]"
    code += f"; sys.path[0] = '{JOBS}'; runpy.run_path(sys.argv[0], run_name='__main__')"
    top = oomcast.watched([*python(code), script, *arguments], *FAST)[0]["findings"][0]
    assert (top["cause"], top["advice_ids"]) == ("unattributed", ["hidden-allocator"])


def test_an_allocator_that_a_launch_script_preloads_hides_nothing(oomcast, leak):
    report, _ = oomcast.watched(["env", "LD_PRELOAD=libtcmalloc_minimal.so.4", *leak("native")], *FAST)
    assert blame(report["findings"][0]) == ("native-leak", str(SOURCE), marked_line("native"), "libleaky.so")


def test_a_stripped_library_gives_an_offset(oomcast, leak):
    report, _ = oomcast.watched(leak("native", library="libleaky_stripped.so"), *FAST)
    assert re.fullmatch(r"libleaky_stripped\.so\+0x[0-9a-f]+", report["findings"][0]["symbol"])


def test_a_thread_without_python_names_its_library(oomcast, leak):
    report, _ = oomcast.watched(leak("native_thread"), *FAST)
    assert blame(report["findings"][0]) == ("native-leak", None, None, "libleaky.so")


@pytest.mark.parametrize("way", ["in_list", "in_dict", "linked"])
def test_small_objects_are_blamed_on_the_line_that_makes_those_that_stay(oomcast, leak, way):
    report, _ = oomcast.watched(leak(way, 6), *FAST)
    assert blame(report["findings"][0]) == ("python-retention", str(SOURCE), marked_line(way), None)


def test_two_leaks_are_ranked_and_add_up(oomcast, leak):
    report, _ = oomcast.watched(leak("two_leaks", 5), *FAST)
    first, second = report["findings"][:2]
    assert (first["line"], second["line"]) == (marked_line("two_leaks"), marked_line("native"))
    assert first["share"] == pytest.approx(0.75, abs=0.15)
    total = sum(finding["bytes_per_s"] for finding in report["findings"])
    assert total == pytest.approx(resource(report, "job")["growth_bytes_per_s"], rel=0.05)


@pytest.mark.parametrize(
    ("way", "cause", "mapping"),
    [
        ("holes", "fragmentation", "heap"),
        ("processes", "process-pileup", None),
        ("threads", "thread-pileup", None),
        ("handed_to_threads", "thread-pileup", None),
        ("bypassing", "unattributed", "anonymous"),
    ],
)
def test_causes_that_are_no_one_allocation(oomcast, leak, way, cause, mapping):
    report, _ = oomcast.watched(leak(way, 5), *FAST)
    top = report["findings"][0]
    assert (top["cause"], top["mapping"]) == (cause, mapping)
    assert top["line"] == (marked_line(way) if cause == "thread-pileup" else None)
    assert top["pid"]
    assert top["advice"]


@pytest.mark.parametrize(
    ("way", "cause", "mapping"),
    [("native", "unattributed", "heap"), ("processes", "process-pileup", None), ("threads", "thread-pileup", None)],
)
def test_watch_names_what_can_be_seen_from_outside(oomcast, leak, way, cause, mapping):
    process = oomcast.spawn(leak(way, 5))
    top = oomcast.json("watch", process.pid, *FAST)["findings"][0]
    assert (top["cause"], top["mapping"], top["line"]) == (cause, mapping, None)
    assert (top["pid"] == process.pid) == (way != "processes")
    assert ("oomcast run" in top["advice"]) == (way == "native")


def test_the_cause_is_in_the_live_alert_and_outlives_a_kill(oomcast, leak, tmp_path):
    oomcast.configure('loading_time = "1s"')
    done = oomcast("run", "--limit", "200MiB", "--interval", "50ms", "--", *leak("killed", 5))
    assert done.returncode == 137
    live = done.stderr.split("the job was")[0]
    assert re.search(r"CRITICAL .*\n  cause   native leak.*\n +causes.py:\d+ decode > libleaky.so.*\n  advice ", live)

    report = oomcast.json("report")
    assert report["findings"][0]["line"] == marked_line("native")
    assert re.search(r"fill_buffer \(libleaky.so, leaky.cpp:\d+\)", oomcast("report").stdout)
    assert oomcast.json("analyze", next(oomcast.home.glob("runs/*.oomcast")))["findings"] == report["findings"]

    stacks = dict(line.rsplit(" ", 1) for line in oomcast("report", "--folded", "-").stdout.splitlines())
    assert re.fullmatch(
        r"native-leak;<module> .*;killed .*;decode .*;fill_buffer .*", max(stacks, key=lambda each: int(stacks[each]))
    )
    per_hour = 3600 * sum(finding["bytes_per_s"] for finding in report["findings"])
    assert sum(map(int, stacks.values())) == pytest.approx(per_hour, rel=0.001)
    assert oomcast("report", "--folded", tmp_path / "a", "--json", tmp_path / "b").returncode == 0
    assert json.loads((tmp_path / "b").read_text()) == report
    assert oomcast("report", "--folded", "-", "--json", "-").returncode == 2
