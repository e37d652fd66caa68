"""Tells from a piece of bytecode what it does to containers."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # An instruction's name, and the variables, the attribute or the whole number that it refers to.
    Instruction = tuple[str, tuple[Any, ...]]

# The bytecode does not say directly which container these instructions change. A generator's caller may keep anything.
STORING_INSTRUCTIONS = frozenset(["LIST_APPEND", "MAP_ADD", "SET_ADD", "STORE_SLICE", "STORE_SUBSCR", "YIELD_VALUE"])
STORING_METHODS = frozenset(["add", "append", "extend", "insert", "setdefault"])
JOINING_FUNCTIONS = frozenset(["cat", "concat", "concatenate", "vstack"])
REMOVING_METHODS = frozenset(["clear", "pop", "popitem", "popleft"])
UNKNOWN_CONTAINER = ""
ITEM_INSTRUCTIONS = frozenset(["DELETE_SUBSCR", "STORE_SLICE", "STORE_SUBSCR"])
# In `rows[index] = row`, the instruction that stores comes within this many after the one that loads `rows`.
LONGEST_INDEX = 12


def stores_after(operations: tuple[str, ...], instructions: list[Instruction]) -> set[str]:
    """The variables that are assigned the result of one of `operations`."""
    pairs = zip(instructions, instructions[1:])
    return {names[0] for (first, _), (then, names) in pairs if first in operations and then[:6] == "STORE_" and names}


def joined_onto(code: list[Instruction]) -> set[str]:
    """The variables and attributes that are replaced with a longer copy, as in `rows = torch.cat([rows, more])`."""
    found: set[str] = set()
    statement: list[Instruction] = []
    for operation, names in code:
        if not operation.startswith(("STORE_", "POP_")):
            statement.append((operation, names))
            continue
        used = {name for _, each in statement for name in each}
        # A slice of the result is a sliding window.
        last = next((each for each, _ in reversed(statement) if not each.startswith("LOAD_")), "")
        if last.startswith("CALL") and used & JOINING_FUNCTIONS:
            found |= used & set(names[:1])
        statement = [(operation, names[1:])]
    return found


def collects(body: list[Instruction], function: list[Instruction]) -> bool:
    """Whether a loop's body adds to a container that it neither takes from nor replaces.

    Memory also grows during a loop that compiles, fills a cache or slides a window. That growth stops by itself, so the
    loop's length says nothing about how much memory the job needs.
    """
    # As in `rows = []` before the loop, and `rows += more` in it.
    extended = stores_after(("BINARY_OP", "INPLACE_ADD"), body) & stores_after(("BUILD_LIST",), function)
    extended |= joined_onto(body)
    added = set(extended)
    emptied: set[str] = set()
    container = UNKNOWN_CONTAINER
    for operation, names in body:
        method = names[0] if operation in ("LOAD_ATTR", "LOAD_METHOD") else None
        if operation in STORING_INSTRUCTIONS:
            added.add(UNKNOWN_CONTAINER)
        elif method in STORING_METHODS:
            added.add(container)
        elif method in REMOVING_METHODS:
            emptied.update((container, UNKNOWN_CONTAINER))
        elif (method == "get" or operation == "CONTAINS_OP") and changes(body, container):
            # A table that is looked up and then stored into is a cache or a tally, whose keys repeat.
            emptied.add(UNKNOWN_CONTAINER)
        elif operation == "DELETE_SUBSCR":
            return False
        elif operation.startswith("STORE_"):
            emptied.update(set(names[:1]) - extended)
        container = names[-1] if names else UNKNOWN_CONTAINER
    return bool(added - emptied - stores_after(("BUILD_LIST",), body))


def changes(code: list[Instruction], container: str) -> bool:
    """Whether `code` adds to, takes from, overwrites or replaces the variable or attribute `container`."""
    for index, (operation, names) in enumerate(code):
        if container not in names:
            continue
        if operation.startswith("STORE_") and names[0] == container:
            return True
        for distance, (then, operands) in enumerate(code[index + 1 : index + 1 + LONGEST_INDEX]):
            is_method = distance == 0 and then in ("LOAD_ATTR", "LOAD_METHOD")
            if then in ITEM_INSTRUCTIONS or (is_method and operands[0] in STORING_METHODS | REMOVING_METHODS):
                return True
            if then.startswith(("CALL", "POP_", "STORE_")):
                break  # The container was only an argument, or the statement has ended.
    return False
