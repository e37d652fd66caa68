"""Finds the capacity of a buffer that the job has written itself, from a test such as `len(self.rows) > self.size`."""

from __future__ import annotations

from oomcast._hook import objects
from oomcast._hook.bytecode import flow_of
from oomcast._hook.search import CO_OPTIMIZED, is_own_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

    from oomcast._hook.loop_body import Instruction

    # A variable followed by the attributes that are taken of it, or one constant.
    Expression = tuple[Any, ...]
    # A container's path, the container, and the number that its length is compared with.
    Check = tuple[str, object, int]

LENGTH = "len()"
WITHOUT_EFFECT = frozenset(["PRECALL", "PUSH_NULL"])


def comparisons(instructions: list[Instruction]) -> Iterator[tuple[Expression, Expression]]:
    """Each container whose length is compared, with the other side of the comparison."""
    stack: list[Expression] = []
    for operation, operands in instructions:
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
                yield from ((one[:-1], other) for one, other in (stack[-2:], stack[:-3:-1]) if one[-1] == LENGTH)
            stack = []


def attribute(owner: object, name: str) -> object:
    kinds = objects.ancestors(owner if issubclass(type(owner), type) else type(owner))  # type: ignore[arg-type]
    namespaces = [dict(objects.attributes(owner)), *map(objects.members, kinds)]
    return next((each[name] for each in namespaces if name in each), None)


def checks_in(code: CodeType, namespace: dict[str, Any], variables: dict[str, object]) -> Iterator[Check]:
    """`namespace` has the code's globals, and `variables` those of its own variables that are known."""
    if "len" not in code.co_names or not is_own_code(code.co_filename):
        return
    local_names = objects.slot_names(code)

    def value_of(expression: Expression) -> object:
        first, *names = expression
        value = first if type(first) is int else dict.get(variables if first in local_names else namespace, first)
        for name in names:
            value = attribute(value, name)
        return value

    for container, other in comparisons(flow_of(code).instructions()):
        if type(limit := value_of(other)) is not int:
            continue
        if len(container) > 1:
            path = f"{objects.name_of(type(value_of(container[:-1])))}.{container[-1]}"
        else:
            path = f"{code.co_name}().{container[0]}" if container[0] in local_names else str(container[0])
        yield path, value_of(container), limit


def checks_in_frame(frame: FrameType) -> Iterator[Check]:
    code = frame.f_code
    if is_own_code(code.co_filename):
        variables = dict(objects.local_variables(frame)) if code.co_flags & CO_OPTIMIZED else {}
        yield from checks_in(code, frame.f_globals, variables)


def own_methods(kind: type) -> Iterator[Any]:
    """A class is the job's own if its first method is. A library's class may have hundreds, which are left unread."""
    for ancestor in objects.ancestors(kind)[:-1]:
        for member in list(objects.members(ancestor).values()):
            if type(member) is objects.Function:
                if not is_own_code(member.__code__.co_filename):
                    break
                yield member


def checks_of(value: Any) -> Iterator[Check]:
    """The checks in a function, or in the methods of an object of one of the job's own classes."""
    if type(value) is objects.Function:
        closure = {path.rpartition(".")[2]: child for path, child in objects.hidden_children(value)}
        yield from checks_in(value.__code__, value.__globals__, closure)
        return
    for method in own_methods(type(value)):
        code = method.__code__
        yield from checks_in(code, method.__globals__, dict.fromkeys(code.co_varnames[:1], value))
