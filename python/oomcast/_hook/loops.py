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
from oomcast._hook.bytecode import fetches_unkept_item, loops_in
from oomcast._hook.library_loops import count_in
from oomcast._hook.search import CO_OPTIMIZED, innermost_frames, is_own_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

CO_GENERATOR = 0x20
# How many iterators may wrap each other, and how many are looked at for one loop.
DEEPEST_WRAPPING = 8
MOST_ITERATORS = 64
CERTAINTIES = ("exact", "at-most", "guess")

RANGE_ITERATOR = type(iter(range(0)))
SEQUENCE_ITERATOR = type(iter(type("Sequence", (), {"__getitem__": len})()))
# The iterators of built-in containers, whose `__length_hint__` is exact.
EMPTY_CONTAINERS: tuple[Any, ...] = ([], reversed([]), (), set(), {}, {}.values(), {}.items(), objects.Deque())
CONTAINER_ITERATORS = frozenset(id(type(iter(each))) for each in EMPTY_CONTAINERS)
# Libraries' iterators that count their own progress: the attributes with the items done and with the total.
COUNTING_ITERATORS = {"IMapIterator": ("_index", "_length"), "IMapUnorderedIterator": ("_index", "_length")}


class Progress:
    """`kind` and `certainty` have the values of `Bound` in src/data/bound.hpp."""

    def __init__(self, source: object, done: int, total: int, kind: str = "loop") -> None:
        self.identity = id(source)
        self.done = done
        self.total = total
        self.kind = kind
        self.certainty = "exact"
        self.round = hash(())

    def key(self) -> int:
        """Each run of an inner loop has a new iterator, often at the same address. The outer loops tell them apart."""
        return (self.identity ^ self.round) % (1 << 48)


def weakened(found: list[Progress], certainty: str) -> list[Progress]:
    for each in found:
        each.certainty = max(each.certainty, certainty, key=CERTAINTIES.index)
    return found


def counted(source: object, done: object, total: object) -> list[Progress]:
    return [Progress(source, done, total)] if type(done) is int and type(total) is int else []


def is_iterator(value: object) -> bool:
    return any("__next__" in objects.members(kind) for kind in objects.ancestors(type(value)))


def is_plain_object(value: object) -> bool:
    return not is_iterator(value) and not issubclass(type(value), (type, objects.Module))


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
        if counter := COUNTING_ITERATORS.get(objects.name_of(kind)):
            return counted(iterator, attributes.get(counter[0]), attributes.get(counter[1]))
        if kind is objects.Generator:
            return self._progress_of_generator(iterator, depth)

        parts = [*attributes.values(), *gc.get_referents(iterator)]
        parts += [each for part in parts if type(part) is tuple for each in part[:8]]
        # A reader may keep its file one object further in, as pandas does.
        parts += [each for part in attributes.values() if is_plain_object(part) for _, each in objects.attributes(part)]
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
        return in_frame(generator.gi_frame, found) + counted_in(generator.gi_frame)


def in_frame(frame: FrameType | None, found: list[Progress]) -> list[Progress]:
    """One of the job's own generators may have more to yield after its present loop."""
    is_own = frame is not None and frame.f_code.co_flags & CO_GENERATOR and is_own_code(frame.f_code.co_filename)
    return weakened(found, "guess") if is_own else found


def counted_in(frame: FrameType | None) -> list[Progress]:
    count = count_in(frame) if frame is not None else None
    return counted(*count) if count else []


def loops_of(frame: FrameType, place_of_call: str, around: list[int]) -> Iterator[tuple[str, list[Progress]]]:
    """A library's loop gets the place at which the job has called the library, since the user knows that line.

    `around` has the position of each loop around the frame. The frame's own loops are added to it.
    """
    is_own = is_own_code(frame.f_code.co_filename)
    for line, iterator, keeps_every_item in loops_in(frame):
        found = in_frame(frame, Reader().progress_of(iterator))
        for each in found:
            each.round = hash(tuple(around))
        around += [each.done for each in found[:1] if each.kind == "loop"]
        place = place_of(frame, line) if is_own else place_of_call
        yield place, found if keeps_every_item else weakened(found, "at-most")
    yield place_of_call, counted_in(frame)
    # A `while` loop may take its items with `next`, as Lightning's does.
    for _, value in objects.local_variables(frame) if frame.f_code.co_flags & CO_OPTIMIZED else ():
        if is_iterator(value):
            yield place_of_call, weakened(in_frame(frame, Reader().progress_of(value)), "at-most")


def place_of(frame: FrameType, line: int | None) -> str:
    return f"{frame.f_code.co_filename.rpartition('/')[2]}:{line}"


def running_loops(deadline: float) -> list[tuple[str, int, Progress]]:
    """The place of each loop, a number that distinguishes the loops of one place, and the loop's progress."""
    loops = {each.identity: ("a progress bar", each) for each in manual_bars()}
    stacks: list[list[FrameType]] = [[]]
    for frame in innermost_frames():
        stacks[-1].insert(0, frame)
        stacks += [[]] if frame.f_back is None else []
    for stack in stacks:
        place_of_call = ""
        around: list[int] = []
        # Another thread's loop may have nothing to do with the growth.
        certainty = "exact" if stack is stacks[0] else "guess"
        for frame in takewhile(lambda _: time.monotonic() < deadline, stack):
            if is_own_code(frame.f_code.co_filename) or not place_of_call:
                place_of_call = place_of(frame, frame.f_lineno)
            for place, found in loops_of(frame, place_of_call, around):
                for each in weakened(found, certainty):
                    loops.setdefault(each.identity, (place, each))
            # The loops of a running iterator, such as tqdm's, only supply the loop that has called it.
            if certainty == "exact" and fetches_unkept_item(frame):
                certainty = "at-most"
    places = [place for place, _ in loops.values()]
    return [(place, places[:index].count(place), each) for index, (place, each) in enumerate(loops.values())]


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
