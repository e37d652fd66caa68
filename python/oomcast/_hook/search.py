"""Visits the objects that the job can reach.

The search starts from the job's own code and goes outwards until its time is up. It never lists all objects, which
takes seconds in a large heap, and it keeps no reference afterwards.
"""

from __future__ import annotations

import _thread
import sys
import time

from oomcast._hook import objects
from oomcast._hook.guard import belongs_to_job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

    Found = list[tuple[str, object]]

# The share of the search time that may be spent on reading stacks, and the number of frames read from each stack.
STACKS_SHARE = 0.25
MOST_FRAMES = 300
CO_OPTIMIZED = 1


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


def find_roots(deadline: float, in_library_modules: bool) -> tuple[Found, Found]:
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
            if name == "__main__" or is_own_code(file):
                own.append((name, module))
            elif in_library_modules:
                others.append((name, module))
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


def search(deadline: float, visit: Callable[[str, Any, Any, Found], None], in_library_modules: bool) -> None:
    """Gives `visit` each object's path, the object, its `container_base` and its children, breadth first."""
    start = time.monotonic()
    seen: set[int] = set()
    for waiting in find_roots(start + STACKS_SHARE * (deadline - start), in_library_modules):
        for path, value in waiting:
            if time.monotonic() > deadline:
                return
            if id(value) in seen or id(type(value)) in objects.ATOMS:
                continue
            seen.add(id(value))
            try:
                base = objects.container_base(value)
                children = children_of(path, value, base)
                visit(path, value, base, children)
                waiting += children
            except Exception as error:
                if belongs_to_job(error):
                    raise
