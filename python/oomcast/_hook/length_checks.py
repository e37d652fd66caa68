"""Finds the capacity of a buffer that the job has written itself, from a test such as `len(self.rows) > self.size`.

A job also tests lengths to end a warm-up, to print something or to end its training loop. So a test counts only if it
decides whether the container is changed, and if the job's loop goes on either way.
"""

from __future__ import annotations

import time
from itertools import islice, takewhile

from oomcast._hook import objects
from oomcast._hook.bytecode import MOST_KNOWN_FUNCTIONS, count_instructions, flow_of
from oomcast._hook.mutations import changes
from oomcast._hook.search import CO_OPTIMIZED, is_own_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

    from oomcast._hook.bytecode import Flow

    # A variable followed by the attributes that are taken of it, or one constant.
    Expression = tuple[Any, ...]
    # A container's path, the container, and the number that its length is compared with.
    Check = tuple[str, object, int]

LENGTH = "len()"
WITHOUT_EFFECT = frozenset(["PRECALL", "PUSH_NULL"])
# A survey may read many functions, so it leaves out the long ones.
MOST_INSTRUCTIONS = 1000

_known_limits: dict[Flow, list[tuple[Expression, Expression]]] = {}


def comparisons(flow: Flow) -> Iterator[tuple[int, Expression, Expression]]:
    """The offset of each comparison of a container's length, the container, and the comparison's other side."""
    stack: list[Expression] = []
    for offset, (operation, operands) in flow.instructions().items():
        if operation == "LOAD_ATTR" and stack:
            stack[-1] += operands
        elif operation == "STORE_FAST_LOAD_FAST":
            stack = [operands[1:]]
        elif operation.startswith("LOAD_") and operation != "LOAD_ATTR" and operands:
            stack += [(each,) for each in operands]
        elif operation in ("CALL", "CALL_FUNCTION") and stack[-2:-1] == [("len",)]:
            stack[-2:] = [(*stack[-1], LENGTH)]
        elif operation not in WITHOUT_EFFECT:
            if operation == "COMPARE_OP" and len(stack) >= 2:
                sides = (stack[-2:], stack[:-3:-1])
                yield from ((offset, one[:-1], other) for one, other in sides if one[-1] == LENGTH)
            stack = []


def limits_in(code: CodeType) -> list[tuple[Expression, Expression]]:
    """Each container that the job's own `code` keeps to a length, with that length."""
    if "len" not in code.co_names or not is_own_code(code.co_filename) or count_instructions(code) > MOST_INSTRUCTIONS:
        return []
    flow = flow_of(code)
    if flow not in _known_limits:
        if len(_known_limits) == MOST_KNOWN_FUNCTIONS:
            _known_limits.clear()
        tests = [((container, limit), flow.depending_on(offset)) for offset, container, limit in comparisons(flow)]
        # The compiler may put a copy of a `while` loop's test in front of the loop.
        loop_ends = [pair for pair, branches in tests if branches is None]
        _known_limits[flow] = [
            pair for pair, branches in tests if branches and pair not in loop_ends and changes(branches, pair[0][-1])
        ]
    return _known_limits[flow]


def attribute(owner: object, name: str) -> object:
    kinds = objects.ancestors(owner if issubclass(type(owner), type) else type(owner))  # type: ignore[arg-type]
    namespaces = [dict(objects.attributes(owner)), *map(objects.members, kinds)]
    return next((each[name] for each in namespaces if name in each), None)


def checks_in(code: CodeType, namespace: dict[str, Any], variables: dict[str, object]) -> Iterator[Check]:
    """`namespace` has the code's globals, and `variables` those of its own variables that are known."""

    def value_of(expression: Expression) -> object:
        first, *names = expression
        value = (
            first
            if type(first) is int
            else dict.get(variables if first in objects.slot_names(code) else namespace, first)
        )
        for name in names:
            value = attribute(value, name)
        return value

    for container, other in limits_in(code):
        if type(limit := value_of(other)) is not int:
            continue
        if len(container) > 1:
            path = f"{objects.name_of(type(value_of(container[:-1])))}.{container[-1]}"
        else:
            path = f"{code.co_name}().{container[0]}" if container[0] in variables else str(container[0])
        yield path, value_of(container), limit


def checks_in_frame(frame: FrameType) -> Iterator[Check]:
    code = frame.f_code
    if limits_in(code):
        variables = dict(objects.local_variables(frame)) if code.co_flags & CO_OPTIMIZED else {}
        yield from checks_in(code, frame.f_globals, variables)


def own_methods(kind: type) -> Iterator[Any]:
    """A library's class may have hundreds of methods, so a class is read only if one of its first two is the job's."""
    for ancestor in objects.ancestors(kind)[:-1]:
        members = list(objects.members(ancestor).values())
        methods = (each for each in members if type(each) is objects.Function)
        first = list(islice(methods, 2))
        if any(is_own_code(each.__code__.co_filename) for each in first):
            yield from (*first, *methods)


def checks_of(value: Any, deadline: float) -> Iterator[Check]:
    """The checks in a function, or in the methods of an object of one of the job's own classes."""
    if type(value) is objects.Function:
        closure = {path.rpartition(".")[2]: child for path, child in objects.hidden_children(value)}
        yield from checks_in(value.__code__, value.__globals__, closure)
        return
    for method in takewhile(lambda _: time.monotonic() < deadline, own_methods(type(value))):
        code = method.__code__
        yield from checks_in(code, method.__globals__, dict.fromkeys(code.co_varnames[:1], value))
