"""Finds the `for` loops that a frame is in, and their iterators.

A loop keeps its iterator on the frame's value stack, and a running frame does not record how deep that stack is. A slot
above the top may point to freed memory. So the bytecode must first prove how many iterators the stack holds.
"""

from __future__ import annotations

import sys

from oomcast._hook import objects
from oomcast._hook.mutations import collects
from oomcast._hook.standard_library import import_standard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import CodeType, FrameType
    from typing import Any

    from oomcast._hook.mutations import Instruction

# After these instructions, the next one does not run.
NO_FALL_THROUGH = frozenset(
    [
        "JUMP_ABSOLUTE",
        "JUMP_BACKWARD",
        "JUMP_BACKWARD_NO_INTERRUPT",
        "JUMP_FORWARD",
        "RAISE_VARARGS",
        "RERAISE",
        "RETURN_CONST",
        "RETURN_VALUE",
    ]
)
MOST_KNOWN_FUNCTIONS = 256
# Disassembling takes some microseconds for each instruction, and the job is paused meanwhile.
MOST_INSTRUCTIONS = 5000

dis = import_standard("dis")
FOR_ITER = dis.opmap["FOR_ITER"]
WITH_NAMES = frozenset([*dis.hasname, *dis.haslocal, *dis.hasfree])


class Flow:
    """Which instruction may follow which, in one function."""

    def __init__(self, code: CodeType) -> None:
        self._names: dict[int, str] = {}
        self._operands: dict[int, tuple[Any, ...]] = {}
        self._targets: dict[int, int] = {}
        self._next: dict[int, int] = {}
        self._keeps_every_item: dict[int, bool] = {}
        jumps = {*dis.hasjrel, *dis.hasjabs}
        previous = -1
        for instruction in dis.get_instructions(code):
            offset = self._next[previous] = instruction.offset
            self._names[offset] = instruction.opname
            is_number = instruction.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and type(instruction.argval) is int
            if is_number or instruction.opcode in WITH_NAMES:
                # From 3.13, one instruction may handle two variables.
                operands = instruction.argval
                self._operands[offset] = operands if type(operands) is tuple else (operands,)
            if instruction.opcode in jumps:
                self._targets[offset] = instruction.argval
            previous = offset

    def instructions(self, offsets: Iterable[int] | None = None) -> dict[int, Instruction]:
        """By offset, in the code's order. The default is all of them."""
        chosen = sorted(self._names if offsets is None else offsets)
        return {
            each: (self._names[each], self._operands.get(each, ()))
            for each in chosen
            if self._names[each] != "EXTENDED_ARG"
        }

    def depending_on(self, test: int) -> list[Instruction] | None:
        """The instructions that run for only one outcome of the comparison at `test`, until a loop goes round.

        None if the comparison ends a loop, so that only one outcome goes round.
        """
        jump = self._next.get(test, -1)
        while self._names.get(jump) in ("EXTENDED_ARG", "TO_BOOL"):
            jump = self._next.get(jump, -1)
        if not self._names.get(jump, "").startswith("POP_JUMP"):
            return []
        one, other = (self._reached_from(start, jump) for start in (self._targets[jump], self._next.get(jump, -1)))
        if self._goes_round(one, jump) != self._goes_round(other, jump):
            return None
        return list(self.instructions(one ^ other).values())

    def _goes_round(self, reached: set[int], jump: int) -> bool:
        """An outcome that reaches nothing after the `jump` has gone straight back."""
        return not reached or any(self._targets.get(each, each) <= jump for each in reached)

    def _reached_from(self, start: int, after: int) -> set[int]:
        seen: set[int] = set()
        waiting = [start]
        for offset in waiting:
            if offset > after and offset not in seen:
                seen.add(offset)
                waiting += self._successors(offset)
        return seen

    def _successors(self, offset: int) -> list[int]:
        jumps = [self._targets[offset]] if offset in self._targets else []
        return jumps if self._names[offset] in NO_FALL_THROUGH else [*jumps, self._next.get(offset, -1)]

    def _instruction_at(self, position: int) -> int:
        """From 3.11, a frame's position may be in the cache that follows an instruction."""
        while position > 0 and position not in self._names:
            position -= 2
        return position

    def fetches_unkept_item(self, position: int) -> bool:
        offset = self._instruction_at(position)
        return self._names.get(offset) == "FOR_ITER" and not self.keeps_every_item(offset)

    def loops_around(self, position: int) -> list[int]:
        """The offset of each FOR_ITER that can be reached from `position` without its loop being started again.

        The range of a loop's body would not do, since a `return` drops the iterator and then runs `finally` blocks.
        """
        loops: set[int] = set()
        seen: set[tuple[int, bool]] = set()
        waiting = [(self._instruction_at(position), True)]
        for offset, by_jump in waiting:
            if (offset, by_jump) in seen or offset not in self._names:
                continue
            seen.add((offset, by_jump))
            name = self._names[offset]
            if name == "FOR_ITER" and by_jump:
                loops.add(offset)
            if offset in self._targets:
                waiting.append((self._targets[offset], True))
            if name not in NO_FALL_THROUGH and name != "FOR_ITER":
                waiting.append((self._next.get(offset, -1), by_jump and name == "EXTENDED_ARG"))
        return sorted(loops)

    def keeps_every_item(self, loop: int) -> bool:
        """Whether the loop collects its items, and has no `break` or `return`."""
        if loop not in self._keeps_every_item:
            self._keeps_every_item[loop] = self._collects_to_the_end(loop)
        return self._keeps_every_item[loop]

    def _collects_to_the_end(self, loop: int) -> bool:
        seen: set[int] = set()
        waiting = [self._next[loop]]
        for offset in waiting:
            name = self._names.get(offset, "")
            if name in ("RETURN_CONST", "RETURN_VALUE") or (name == "GET_ITER" and self._is_start_of(loop, offset)):
                return False
            if offset == loop or offset in seen or not name:
                continue
            seen.add(offset)
            waiting += self._successors(offset)
        return collects(list(self.instructions(seen).values()), list(self.instructions().values()))

    def _is_start_of(self, loop: int, offset: int) -> bool:
        return all(self._names.get(each) == "EXTENDED_ARG" for each in range(offset + 2, loop, 2)) and offset < loop


_flows: dict[tuple[object, ...], Flow] = {}


def may_be_finalizing(iterator: Any) -> bool:
    """An exception frees a frame's iterators from the innermost outwards, while the frame seems to be in the loops.

    A finalizer can run code at that moment, with an object that looks alive. The slots above it must not be read then.
    """
    if type(iterator) is objects.Generator:
        return bool(iterator.gi_running or iterator.gi_frame is None)
    return any("__del__" in objects.members(kind) for kind in objects.ancestors(type(iterator)))


def is_exit_method(value: Any) -> bool:
    return (type(value) is objects.Function or type(value) is type(str.join)) and value.__name__ == "__exit__"


def read_iterators(frame: FrameType, count: int) -> list[object]:
    """Other values, such as that of a `with`, lie between the iterators. All slots below an iterator are in use."""
    found: list[object] = []
    first = len(objects.slot_names(frame.f_code))
    previous = None
    for slot in range(first, first + frame.f_code.co_stacksize):
        content = objects.read_stack(frame, slot) if len(found) < count else None
        if content is None:
            break
        value, is_iterator = content
        # From 3.14, a `with` keeps its object above the method, and a file is an iterator too.
        if is_iterator and not (sys.version_info >= (3, 14) and is_exit_method(previous)):
            found.append(value)
            if may_be_finalizing(value):
                break
        previous = value
    return found


def count_instructions(code: CodeType) -> int:
    """From 3.11, the code also has room for caches, whose operation is 0."""
    operations = code.co_code[::2]
    return len(operations) - operations.count(0)


def has_loop(code: CodeType) -> bool:
    return FOR_ITER in code.co_code[::2] and count_instructions(code) <= MOST_INSTRUCTIONS


def flow_of(code: CodeType) -> Flow:
    # The other constants are left out, since `dis` would make text of each, however large it is.
    numbers = tuple(each if type(each) is int and abs(each) < sys.maxsize else None for each in code.co_consts)
    key = (code.co_code, code.co_names, objects.slot_names(code), numbers)
    if key not in _flows:
        if len(_flows) == MOST_KNOWN_FUNCTIONS:
            _flows.clear()
        _flows[key] = Flow(code.replace(co_consts=numbers))
    return _flows[key]


def fetches_unkept_item(frame: FrameType) -> bool:
    """Whether the frame is fetching the next item of a loop that does not keep every item."""
    return has_loop(frame.f_code) and flow_of(frame.f_code).fetches_unkept_item(frame.f_lasti)


def loops_in(frame: FrameType) -> list[tuple[int, object, bool]]:
    """The line and the iterator of each loop that the frame is in, and whether the loop keeps every item."""
    code = frame.f_code
    if not has_loop(code):
        return []
    flow = flow_of(code)
    loops = flow.loops_around(frame.f_lasti)
    starts = [(start, line) for start, line in dis.findlinestarts(code) if line] if loops else []
    return [
        (max((each for each in starts if each[0] <= loop), default=(0, 0))[1], iterator, flow.keeps_every_item(loop))
        for loop, iterator in zip(loops, read_iterators(frame, len(loops)))
    ]
