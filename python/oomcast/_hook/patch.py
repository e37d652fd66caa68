"""Lets the hook observe calls to a framework's functions. The call itself goes through unchanged."""

from __future__ import annotations

import functools
from collections.abc import Callable

from oomcast._hook.dynamo import untraced
from oomcast._hook.guard import guarded


def observe_calls(
    owner: object, name: str, before: Callable[..., object], after: Callable[[], object] = lambda: None
) -> Callable[[], None]:
    """Returns a function that undoes this. `before` gets the call's arguments.

    Nothing is done if this version of the framework lacks the function.
    """
    original = getattr(owner, name, None)
    if original is None:
        return lambda: None
    before, after = guarded(before), guarded(after)

    @functools.wraps(original)
    def function(*arguments: object, **keywords: object) -> object:
        try:
            untraced(functools.partial(before, *arguments, **keywords))
            return original(*arguments, **keywords)
        finally:
            untraced(after)

    def undo() -> None:
        if getattr(owner, name) is function:
            setattr(owner, name, original)

    setattr(owner, name, function)
    return undo
