"""How far each of the job's running loops has come. No iterator is advanced, and no method of the job's is called."""

from __future__ import annotations

import _io
import gc
import os
import stat
import sys
import time
from itertools import islice, takewhile

from oomcast._hook import objects
from oomcast._hook.bytecode import loops_in
from oomcast._hook.search import innermost_frames, is_own_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

CO_GENERATOR = 0x20
# How many iterators may wrap each other, and how many are looked at for one loop.
DEEPEST_WRAPPING = 8
MOST_ITERATORS = 64

RANGE_ITERATOR = type(iter(range(0)))
SEQUENCE_ITERATOR = type(iter(type("Sequence", (), {"__getitem__": len})()))
# The iterators of built-in containers, whose `__length_hint__` is exact.
CONTAINER_ITERATORS = frozenset(
    id(type(iter(each)))
    for each in ([], reversed([]), (), set(), {}, {}.values(), {}.items(), objects.deque())  # type: ignore[call-overload]
)
# Libraries' iterators that count their own progress: the attributes with the items done and with the total.
COUNTERS = {"IMapIterator": ("_index", "_length"), "IMapUnorderedIterator": ("_index", "_length")}


class Progress:
    """`kind` and `certainty` have the values of `Bound` in src/data/bound.hpp."""

    def __init__(self, source: object, done: int, total: int, kind: str = "loop") -> None:
        self.identity = id(source)
        self.done = done
        self.total = total
        self.kind = kind
        self.certainty = "exact"


def weakened(found: list[Progress], certainty: str) -> list[Progress]:
    for each in found:
        each.certainty = certainty if each.certainty != "guess" else each.certainty
    return found


def counted(source: object, done: object, total: object) -> list[Progress]:
    return [Progress(source, done, total)] if type(done) is int and type(total) is int else []


def is_iterator(value: object) -> bool:
    return any("__next__" in objects.members(kind) for kind in objects.ancestors(type(value)))


def progress_in_range(iterator: Any) -> Progress:
    _, (numbers,), index = iterator.__reduce__()
    if index is not None:
        return Progress(iterator, index, len(numbers))
    # From 3.12 the iterator has only the rest of its range, which most likely began at zero.
    done = max(numbers.start // numbers.step, 0) if numbers.step > 0 else 0
    return Progress(iterator, done, done + len(numbers))


def progress_in_container(iterator: Any) -> list[Progress]:
    for source in gc.get_referents(iterator)[:2]:
        base = objects.container_base(source)
        is_array = type(source) is getattr(sys.modules.get("numpy"), "ndarray", None)
        if is_array or (base is not None and type(iterator) is not SEQUENCE_ITERATOR):
            total = len(source) if is_array else base.__len__(source)
            return counted(iterator, total - iterator.__length_hint__(), total)
    return []


def progress_of_bar(frame: FrameType | None) -> list[Progress]:
    """While tqdm wraps an iterable, its count is in a variable, and the bar's own count lags behind."""
    if frame is None or objects.namespace_name(frame.f_globals) != "tqdm.std":
        return []
    variables = dict(objects.local_variables(frame))
    bar = variables.get("self")
    return counted(bar, variables.get("n"), dict(objects.attributes(bar)).get("total"))


def manual_bars() -> Iterator[Progress]:
    """The bars of tqdm that the job updates by itself."""
    kind = getattr(sys.modules.get("tqdm.std"), "tqdm", None)
    for reference in list(getattr(getattr(kind, "_instances", None), "data", ())):
        bar = reference()
        figures = dict(objects.attributes(bar))
        if figures.get("iterable") is None:
            yield from counted(bar, figures.get("n"), figures.get("total"))


class Reader:
    """Looks through the iterators that wrap others, such as `enumerate`, generators and a DataLoader's iterator."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def progress_of(self, iterator: Any, depth: int = 0) -> list[Progress]:
        if id(iterator) in self._seen or len(self._seen) >= MOST_ITERATORS or depth > DEEPEST_WRAPPING:
            return []
        self._seen.add(id(iterator))
        kind = type(iterator)
        if kind is RANGE_ITERATOR:
            return [progress_in_range(iterator)]
        if id(kind) in CONTAINER_ITERATORS or kind is SEQUENCE_ITERATOR:
            return progress_in_container(iterator)
        if kind is _io.FileIO:
            # The descriptor stands in for the position, which is read once other threads may run again.
            is_open = not iterator.closed and iterator.readable()
            return [Progress(iterator, iterator.fileno(), 0, "file")] if is_open else []
        attributes = dict(objects.attributes(iterator))
        if counter := COUNTERS.get(objects.name_of(kind)):
            return counted(iterator, attributes.get(counter[0]), attributes.get(counter[1]))
        if kind is objects.Generator:
            return self._progress_of_generator(iterator, depth)

        parts = [*attributes.values(), *gc.get_referents(iterator)]
        parts += [each for part in parts if type(part) is tuple for each in part[:8]]
        inner = [found for part in parts if is_iterator(part) and (found := self.progress_of(part, depth + 1))]
        if kind is zip or kind is map:
            return min(inner, key=lambda found: found[0].total - found[0].done, default=[])
        progress = [each for found in inner for each in found]
        return weakened(progress, "at-most") if kind is islice or kind is takewhile else progress

    def _progress_of_generator(self, generator: Any, depth: int) -> list[Progress]:
        # The frame of a running generator is on a thread's stack, and is read there.
        if generator.gi_running:
            return []
        parts = [part for _, part in objects.hidden_children(generator) if is_iterator(part)]
        found = [each for part in parts for each in self.progress_of(part, depth + 1)]
        return in_frame(generator.gi_frame, found)


def in_frame(frame: FrameType | None, found: list[Progress]) -> list[Progress]:
    """One of the job's own generators may have more to yield after its present loop."""
    if frame is not None and frame.f_code.co_flags & CO_GENERATOR and is_own_code(frame.f_code.co_filename):
        weakened(found, "guess")
    return found + progress_of_bar(frame)


def running_loops(deadline: float) -> list[tuple[str, int, Progress]]:
    """The place of each loop, a number for each of its iterators, and that iterator's progress."""
    loops = [("a progress bar", 0, each) for each in manual_bars()]
    frames = list(innermost_frames())
    # This thread's frames come first, and its outermost frame has no caller.
    own_count = 1 + next((index for index, frame in enumerate(frames) if frame.f_back is None), len(frames))
    # The job's own code is read first, in case there is no time for all frames.
    for index, frame in sorted(
        enumerate(frames), key=lambda each: (not is_own_code(each[1].f_code.co_filename), -each[0])
    ):
        if time.monotonic() > deadline:
            break
        for line, iterator, may_leave_early in loops_in(frame):
            found = in_frame(frame, Reader().progress_of(iterator))
            # Another thread's loop may have nothing to do with the growth.
            if may_leave_early or index >= own_count:
                weakened(found, "guess" if index >= own_count else "at-most")
            place = f"{os.path.basename(frame.f_code.co_filename)}:{line}"
            loops += [(place, *each) for each in enumerate(found)]
    return loops


def read_position(progress: Progress) -> bool:
    """Replaces a file's descriptor with its position and size. Returns False for a pipe or a file that was closed."""
    try:
        status = os.fstat(progress.done)
        progress.done, progress.total = os.lseek(progress.done, 0, os.SEEK_CUR), status.st_size
    except OSError as error:
        if isinstance(error, TimeoutError):
            raise  # From the job's own alarm.
        return False
    return stat.S_ISREG(status.st_mode)
