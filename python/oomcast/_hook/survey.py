"""Lists what may end the growth of memory: the loops that are running, and the containers that have a capacity."""

from __future__ import annotations

import gc
import sys
import time
from itertools import takewhile

from oomcast._hook import length_checks, loops, objects
from oomcast._hook.dynamo import untraced
from oomcast._hook.exclusive import exclusively
from oomcast._hook.guard import guarded
from oomcast._hook.reporter import reporter
from oomcast._hook.search import innermost_frames, search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from oomcast._hook.search import Found
    from oomcast._hook.wire import Line

# The job is paused during a survey, so each of its two parts has a time limit.
LOOPS_S = 0.02
CONTAINERS_S = 0.02
MOST_LISTED = 24
# An object's attribute holds the capacity of the containers beside it if its name ends like one of these. The second
# group of names has other meanings too, such as the size of an image.
CAPACITY_NAMES = ("capacity", "maxsize")
LIKELY_CAPACITY_NAMES = ("buffer_size", "cache_size", "max_entries", "max_items", "max_size", "maxlen")
# A cache whose items expire may never reach its capacity.
EXPIRY_NAMES = ("max_age", "ttl")
# Listing the results of a larger `lru_cache` would take too long.
LARGEST_CACHE = 100_000
CACHE_SAMPLES = 25


def result_size(cache: object, count: int) -> tuple[int, int]:
    """The cost of one more result in an `lru_cache`, which shows its keys and results only to the garbage collector."""
    parts = gc.get_referents(cache)
    middle = len(parts) // 2
    samples = [each for each in parts[middle : middle + CACHE_SAMPLES] if type(each) is not dict or len(each) != count]
    host, gpu = objects.mean_size(samples, {id(cache)})
    return host * len(parts) // count, gpu * len(parts) // count


def capacity_among(attributes: Found) -> tuple[int, str] | None:
    """The capacity and its certainty."""
    may_expire = any(path.lower().endswith(EXPIRY_NAMES) for path, _ in attributes)
    for names, certainty in ((CAPACITY_NAMES, "at-most" if may_expire else "exact"), (LIKELY_CAPACITY_NAMES, "guess")):
        if found := [
            value
            for path, value in attributes
            if type(value) is int and value < sys.maxsize and path.lower().endswith(names)
        ]:
            return max(found), certainty
    return None


def container_lines(deadline: float) -> list[Line]:
    lines: dict[int, Line] = {}
    ranks: dict[int, tuple[int, int]] = {}

    def add(path: str, value: Any, base: Any, capacity: int | None, certainty: str = "exact") -> None:
        """If a container seems to have several capacities, the most certain one counts, and then the largest."""
        count = base.__len__(value) if base else type(value).cache_info(value).currsize
        if capacity is None or not 1 < count <= capacity < sys.maxsize:
            return
        rank = (-loops.CERTAINTIES.index(certainty), capacity)
        if id(value) not in ranks or rank > ranks[id(value)]:
            size = objects.item_size(value, base) if base else result_size(value, count)
            ranks[id(value)] = rank
            lines[id(value)] = ("bound", "container", certainty, path, 0, id(value), count, capacity, *size)

    def add_checked(checks: Iterator[length_checks.Check]) -> None:
        for path, value, limit in checks:
            if (base := objects.container_base(value)) not in (None, tuple):
                add(path, value, base, limit)

    def visit(path: str, value: Any, base: Any, children: Found) -> None:
        if base is objects.Deque:
            add(path, value, base, base.maxlen.__get__(value))
        elif objects.is_cached_function(value):
            capacity = type(value).cache_info(value).maxsize
            add(path, value, None, capacity if (capacity or 0) <= LARGEST_CACHE else None)
        elif type(value) is not base and (named := capacity_among(children)):
            capacity, certainty = named[0], "guess" if type(value) is objects.Module else named[1]
            # The object may be a container itself, as a subclass of OrderedDict is.
            for child_path, child in [(path, value), *children]:
                if (child_base := objects.container_base(child)) not in (None, tuple):
                    add(child_path, child, child_base, capacity, certainty)
        if type(value) is not base:
            add_checked(length_checks.checks_of(value, deadline))

    for frame in takewhile(lambda _: time.monotonic() < deadline, innermost_frames()):
        add_checked(length_checks.checks_in_frame(frame))
    search(deadline, visit, in_library_modules=False)
    return sorted(lines.values(), key=lambda line: -line[6] * (line[8] + line[9]))[:MOST_LISTED]  # type: ignore[operator]


def take_survey() -> tuple[list[tuple[str, int, loops.Progress]], list[Line]]:
    return loops.running_loops(time.monotonic() + LOOPS_S), container_lines(time.monotonic() + CONTAINERS_S)


def survey_lines() -> list[Line]:
    running, containers = exclusively(take_survey)
    lines: list[Line] = [("survey",), *containers]
    for place, number, each in running[:MOST_LISTED]:
        if each.kind != "file" or loops.read_position(each):
            lines.append(("bound", each.kind, each.certainty, place, number, each.key(), each.done, each.total))
    return lines


@guarded
def report(*readers: object) -> None:
    objects.read_variable, objects.read_dict, objects.read_stack = readers
    reporter.send_report(untraced(survey_lines).copy)
