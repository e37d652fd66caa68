"""Counts the items in the containers that the job can reach, so that the watcher can see which of them grows."""

from __future__ import annotations

import time

from oomcast._hook import objects
from oomcast._hook.dynamo import untraced
from oomcast._hook.exclusive import exclusively
from oomcast._hook.guard import guarded
from oomcast._hook.reporter import reporter
from oomcast._hook.search import search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from oomcast._hook.search import Found
    from oomcast._hook.wire import Line

# The job is paused during a census, so finding containers and sizing their items each have a time limit.
SEARCH_S = 0.04
SIZING_S = 0.015
FEWEST_ITEMS = 3
MOST_LISTED = 60
# The assumed size of a result in an `lru_cache`, which does not show its values.
CACHED_RESULT_BYTES = 4096

_is_first = True


def find_containers(deadline: float) -> list[tuple[int, str, object, Any]]:
    """The item count, path, object and built-in type of each container, the nearest first."""
    containers: list[tuple[int, str, object, Any]] = []

    def visit(path: str, value: Any, base: Any, _: Found) -> None:
        if base not in (None, tuple):
            containers.append((base.__len__(value), path, value, base))
        elif objects.is_cached_function(value):
            containers.append((type(value).cache_info(value).currsize, path, value, None))

    search(deadline, visit, in_library_modules=True)
    return containers


def census_lines() -> list[Line]:
    containers = [each for each in find_containers(time.monotonic() + SEARCH_S) if each[0] >= FEWEST_ITEMS]
    # Alternate between the nearest and the longest containers, in case there is no time to size them all.
    longest = sorted(containers, key=lambda each: -each[0])
    deadline = time.monotonic() + SIZING_S
    sized: dict[int, tuple[str, str, int, int]] = {}
    for count, path, value, base in (each for pair in zip(containers, longest) for each in pair):
        if time.monotonic() > deadline:
            break
        if id(value) not in sized:
            size = sum(guarded(objects.item_size)(value, base) or ()) if base else CACHED_RESULT_BYTES
            sized[id(value)] = (path, objects.name_of(type(value)) if base else "lru_cache", count, size)
    largest = sorted(sized.values(), key=lambda each: -each[2] * each[3])[:MOST_LISTED]
    return [("census",), *(("container", *each) for each in largest)]


@guarded
def report(*readers: object) -> None:
    global _is_first
    objects.read_variable, objects.read_dict, objects.read_stack = readers
    # Importing this module has already paused the job. The watcher asks again in a second.
    if _is_first:
        _is_first = False
        return
    lines = untraced(lambda: exclusively(census_lines))
    reporter.send_report(lambda: lines)
