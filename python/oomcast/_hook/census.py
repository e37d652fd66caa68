"""Counts the items in the containers that the job can reach, so that the watcher can see which of them grows.

The search starts from the job's own code and goes outwards until its time is up. It never lists all objects, which
takes seconds in a large heap, and it keeps no reference afterwards.
"""

from __future__ import annotations

import _thread
import sys
import time

from oomcast._hook import objects
from oomcast._hook.dynamo import untraced
from oomcast._hook.exclusive import exclusively
from oomcast._hook.guard import belongs_to_job, guarded
from oomcast._hook.reporter import reporter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

    from oomcast._hook.wire import Line

    Found = list[tuple[str, object]]

# The job is paused during a census, so finding containers and sizing their items each have a time limit.
SEARCH_S = 0.04
SIZING_S = 0.015
# The share of the search time that may be spent on reading stacks, and the number of frames read from each stack.
STACKS_SHARE = 0.25
MOST_FRAMES = 300
FEWEST_ITEMS = 3
MOST_LISTED = 60
# The assumed size of a result in an `lru_cache`, which does not show its values.
CACHED_RESULT_BYTES = 4096
CO_OPTIMIZED = 1

_is_first = True


def is_own_code(file: object) -> bool:
    return type(file) is str and not any(
        part in file for part in ("-packages/", "/lib/python3", "<frozen", "/oomcast/")
    )


def innermost_frames() -> Iterator[FrameType]:
    """The innermost frames of every thread, beginning with this thread."""
    tops = sys._current_frames()
    # This thread's top frame is this function's own. Keeping it in a local variable would make a reference cycle.
    frame = tops.pop(_thread.get_ident()).f_back
    while True:
        for _ in range(MOST_FRAMES):
            if frame is None:
                break
            if not objects.namespace_name(frame.f_globals).startswith("oomcast."):
                yield frame
            frame = frame.f_back
        if not tops:
            return
        frame = tops.popitem()[1]


def find_roots(deadline: float) -> tuple[Found, Found]:
    """The starting points of the search: those in the job's own code, and those in libraries."""
    own: Found = []
    others: Found = []
    for frame in innermost_frames():
        if time.monotonic() > deadline:
            break
        code = frame.f_code
        if code.co_flags & CO_OPTIMIZED:
            found = [(f"{code.co_name}().{name}", value) for name, value in objects.local_variables(frame)]
            (own if is_own_code(code.co_filename) else others).extend(found)
    for name, module in list(sys.modules.items()):
        if type(name) is str and issubclass(type(module), objects.Module) and not name.startswith("oomcast"):
            file = objects.members(objects.Module)["__dict__"].__get__(module).get("__file__")
            (own if name == "__main__" or is_own_code(file) else others).append((name, module))
    return own, others


def children_of(path: str, value: Any, base: Any) -> Found:
    kind = type(value)
    found: Found = [(path + key, child) for key, child in objects.items(value, base)] if base else []
    if kind is base:
        return found
    if issubclass(kind, type):
        prefix, named = objects.name_of(value) + ".", list(objects.members(value).items())
    elif issubclass(kind, objects.Module):
        prefix, named = "" if path == "__main__" else path + ".", list(objects.attributes(value))
    else:
        is_callable = kind is objects.Function or objects.is_cached_function(value)
        prefix, named = (path if is_callable else objects.name_of(kind)) + ".", list(objects.attributes(value))
        found += [*objects.hidden_children(value), ("", kind)]
    return found + [
        (prefix + name, child)
        for name, child in named
        if type(name) is str and not name.startswith("__") and not issubclass(type(child), objects.Module)
    ]


def search(deadline: float) -> list[tuple[int, str, object, Any]]:
    """The item count, path, object and built-in type of each container, breadth first."""
    containers: list[tuple[int, str, object, Any]] = []
    seen: set[int] = set()
    for waiting in find_roots(deadline - (1 - STACKS_SHARE) * SEARCH_S):
        for path, value in waiting:
            if time.monotonic() > deadline:
                return containers
            if id(value) in seen or id(type(value)) in objects.ATOMS:
                continue
            seen.add(id(value))
            try:
                base = objects.container_base(value)
                if base not in (None, tuple):
                    containers.append((base.__len__(value), path, value, base))
                elif objects.is_cached_function(value):
                    containers.append((type(value).cache_info(value).currsize, path, value, None))  # type: ignore[attr-defined]
                waiting += children_of(path, value, base)
            except Exception as error:
                if belongs_to_job(error):
                    raise
    return containers


def census_lines() -> list[Line]:
    containers = [each for each in search(time.monotonic() + SEARCH_S) if each[0] >= FEWEST_ITEMS]
    # Alternate between the nearest and the longest containers, in case there is no time to size them all.
    longest = sorted(containers, key=lambda each: -each[0])
    deadline = time.monotonic() + SIZING_S
    sized: dict[int, tuple[str, str, int, int]] = {}
    for count, path, value, base in (each for pair in zip(containers, longest) for each in pair):
        if time.monotonic() > deadline:
            break
        if id(value) not in sized:
            size = guarded(objects.item_size)(value, base) if base else CACHED_RESULT_BYTES
            sized[id(value)] = (path, objects.name_of(type(value)) if base else "lru_cache", count, size or 0)
    largest = sorted(sized.values(), key=lambda each: -each[2] * each[3])[:MOST_LISTED]
    return [("census",), *(("container", *each) for each in largest)]


@guarded
def report(read_variable: Callable[[FrameType, int], object], read_dict: Callable[[object], object]) -> None:
    global _is_first
    objects.read_variable, objects.read_dict = read_variable, read_dict
    # Importing this module has already paused the job. The watcher asks again in a second.
    if _is_first:
        _is_first = False
        return
    lines = untraced(lambda: exclusively(census_lines))
    reporter.send_report(lambda: lines)
