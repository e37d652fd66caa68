"""Each kind of evidence about a real leak arrives. tests/analyzer/replay_test.cpp tests what is concluded from it."""

import re

import pytest
from harness import HANG_TIMEOUT, JOBS, LiveRun, job, own_loader, source_line, top_finding

FAST = ("--limit", "2GiB", "--interval", "20ms")


@pytest.fixture
def leak(programs):
    return lambda way, library="libleaky.so": job("causes", way, HANG_TIMEOUT, programs / library)


def finding_with(run, **fields):
    """Waits until the top finding has these fields, and then stops the job."""
    top = top_finding(run.until(lambda report: fields.items() <= top_finding(report).items()))
    run.finish()
    return top


def mark_of(finding):
    assert finding["file"] == str(JOBS / "causes.py")
    return source_line(finding).rpartition("# ")[2]


@pytest.mark.parametrize(
    ("launcher", "way", "processes"),
    [([], "spawned", 2), (["env", "LD_PRELOAD=libtcmalloc_minimal.so.4"], "native", 1)],
    ids=["in spawned workers", "under an allocator that a launch script preloads"],
)
def test_native_sites_come_with_their_line_library_and_symbol(oomcast, leak, launcher, way, processes):
    top = finding_with(LiveRun(oomcast, [*launcher, *leak(way)], *FAST), library="libleaky.so", processes=processes)
    assert (mark_of(top), top["symbol"]) == ("native", "fill_buffer")
    assert top["stacks"][0]["frames"][-1]["file"].endswith("leaky.cpp")


def test_a_stripped_library_gives_an_offset(oomcast, leak):
    top = finding_with(LiveRun(oomcast, leak("native", "libleaky_stripped.so"), *FAST), library="libleaky_stripped.so")
    assert re.fullmatch(r"libleaky_stripped\.so\+0x[0-9a-f]+", top["symbol"])


def test_a_thread_without_python_has_sites_too(oomcast, leak):
    assert finding_with(LiveRun(oomcast, leak("native_thread"), *FAST), library="libleaky.so")["line"] is None


def test_small_objects_are_sampled_on_request(oomcast, leak):
    run = LiveRun(oomcast, leak("in_list"), *FAST)
    run.until(lambda report: top_finding(report).get("line") and mark_of(top_finding(report)) == "in_list")
    run.finish()


def test_the_sites_of_new_threads_are_told_apart(oomcast, leak):
    finding_with(LiveRun(oomcast, leak("threads"), *FAST), cause="thread-pileup", function="prefetch")


@pytest.mark.parametrize(
    ("way", "cause", "mapping", "advice"),
    [
        ("holes", "fragmentation", "heap", "glibc-heap"),
        ("bypassing", "unattributed", "anonymous", "hidden-allocator"),
        ("bound_to_libc", "unattributed", "heap", "hidden-allocator"),
    ],
)
def test_mappings_show_growth_that_has_no_site(oomcast, leak, way, cause, mapping, advice):
    finding_with(LiveRun(oomcast, leak(way), *FAST), cause=cause, mapping=mapping, advice_ids=[advice])


@pytest.mark.parametrize("attach", [False, True], ids=["started by the loader", "under watch"])
def test_the_heap_of_a_process_without_the_probe_is_seen_from_outside(oomcast, leak, attach):
    # Started as a program itself, the loader counts as static.
    run = LiveRun(oomcast, leak("native") if attach else [own_loader(), *leak("native")], *FAST, attach=attach)
    finding_with(run, cause="unattributed", mapping="heap", advice_ids=["use-the-probe"])


def test_the_cause_is_printed_under_the_live_alert(oomcast, leak):
    oomcast.configure('loading_time = "0s"')
    run = LiveRun(oomcast, leak("killed"), "--limit", "128MiB", "--interval", "20ms")
    alert = r"CRITICAL .*\n  cause   native leak.*\n +causes.py:\d+ decode > libleaky.so > fill_buffer.*\n  advice "
    run.until_printed(alert)
    run.finish(status=137)
