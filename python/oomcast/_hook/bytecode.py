"""Finds the `for` loops that a frame is in, and their iterators.

A loop keeps its iterator on the frame's value stack, and a running frame does not record how deep that stack is. A slot
above the top may point to freed memory. So the bytecode must first prove how many iterators the stack holds.
"""

from __future__ import annotations

import os
import sys

from oomcast._hook import objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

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


def load_disassembler() -> Any:
    """Python's `dis`. A plain import could run a file of the job's that has the same name."""
    path = os.path.join(os.path.dirname(os.__file__), "dis.py")
    if getattr(sys.modules.get("dis"), "__file__", None) == path:
        return sys.modules["dis"]
    module = objects.Module("dis")
    code = sys.modules["_frozen_importlib_external"].SourceFileLoader("dis", path).get_code("dis")
    exec(code, vars(module))
    return module


dis = load_disassembler()
FOR_ITER = dis.opmap["FOR_ITER"]


class Flow:
    """Which instruction may follow which, in one function."""

    def __init__(self, code: CodeType) -> None:
        self._names: dict[int, str] = {}
        self._targets: dict[int, int] = {}
        self._next: dict[int, int] = {}
        jumps = {*dis.hasjrel, *dis.hasjabs}
        previous = -1
        for instruction in dis.get_instructions(code):
            offset = self._next[previous] = instruction.offset
            self._names[offset] = instruction.opname
            if instruction.opcode in jumps:
                self._targets[offset] = instruction.argval
            previous = offset

    def loops_around(self, position: int) -> list[int]:
        """The offset of each FOR_ITER that can be reached from `position` without its loop being started again.

        The range of a loop's body would not do, since a `return` drops the iterator and then runs `finally` blocks.
        """
        while position > 0 and position not in self._names:
            position -= 2
        loops: set[int] = set()
        seen: set[tuple[int, bool]] = set()
        waiting = [(position, True)]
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


_flows: dict[bytes, Flow] = {}


def variable_count(code: Any) -> int:
    """The number of slots that come before a frame's value stack."""
    # From 3.11, an argument that is also a cell has one slot and not two.
    cells = [name for name in code.co_cellvars if sys.version_info < (3, 11) or name not in code.co_varnames]
    return len(code.co_varnames) + len(cells) + len(code.co_freevars)


def iterators_in(frame: FrameType) -> list[tuple[int, object]]:
    """The line and the iterator of each loop that the frame is in, the outermost first."""
    code = frame.f_code
    instructions = code.co_code
    if FOR_ITER not in instructions[::2]:
        return []
    if instructions not in _flows:
        if len(_flows) == MOST_KNOWN_FUNCTIONS:
            _flows.clear()
        _flows[instructions] = Flow(code)
    loops = _flows[instructions].loops_around(frame.f_lasti)
    found: list[object] = []
    first = variable_count(code)
    # Other values, such as that of a `with`, lie between the iterators. All slots below an iterator are in use.
    for slot in range(first, first + code.co_stacksize):
        iterator = objects.read_iterator(frame, slot) if len(found) < len(loops) else False
        if iterator is False:
            break
        if iterator is not None:
            found.append(iterator)
    starts = [(start, line) for start, line in dis.findlinestarts(code) if line] if found else []
    lines = [max((each for each in starts if each[0] <= loop), default=(0, 0))[1] for loop in loops]
    return list(zip(lines, found))
