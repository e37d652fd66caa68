"""Keeps the hook's errors from reaching the job, and the job's errors from being lost in the hook."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from typing_extensions import ParamSpec

    Parameters = ParamSpec("Parameters")
    Result = TypeVar("Result")

MOST_NOTICES = 4

# Sentences about what the hook cannot do, for the watcher to show.
notices: list[str] = []


def add_notice(text: str) -> None:
    if len(notices) < MOST_NOTICES and text not in notices:
        notices.append(text)


def swallow(error: Exception) -> None:
    """Raises the error again if it is the job's. The hook's own errors are shown only with OOMCAST_DEBUG_HOOK."""
    if belongs_to_job(error):
        raise error
    if "OOMCAST_DEBUG_HOOK" in os.environ:
        sys.__excepthook__(type(error), error, error.__traceback__)


def guarded(function: Callable[Parameters, Result]) -> Callable[Parameters, Result | None]:
    """Makes `function` return None where it would have raised."""

    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result | None:
        try:
            return function(*arguments, **keywords)
        except RecursionError:
            return None  # The job is near its recursion limit, so any further call would raise this again.
        except Exception as error:
            swallow(error)
            add_notice("a part of the Python hook failed, so findings may have less detail; the job is not affected")
            return None

    return call


def belongs_to_job(error: Exception) -> bool:
    """Another thread may raise a timeout in this one, with PyThreadState_SetAsyncExc. It then has no arguments."""
    is_ordinary = type(error).__module__ == "builtins" and not isinstance(error, TimeoutError)
    return not (error.args or is_ordinary) or comes_from_signal_handler(error)


def comes_from_signal_handler(error: Exception) -> bool:
    """A handler may interrupt any code, and raise a timeout there.

    A handler is recognised by being installed. If it has been replaced since, it is recognised by having its caller's
    frame as an argument.
    """
    handlers = [_signal.getsignal(number) for number in range(1, _signal.NSIG)]
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers]
    trace = error.__traceback__
    while trace is not None:
        frame, trace = trace.tb_frame, trace.tb_next
        if frame.f_back is None or frame.f_globals.get("__name__", "").startswith("oomcast."):
            continue
        if frame.f_code in codes:
            return True
        # The error has ended this function, so reading `f_locals` cannot affect the job's use of `locals()`.
        arguments = [each for value in frame.f_locals.values() for each in (value if type(value) is tuple else [value])]
        if any(each is frame.f_back for each in arguments):
            return True
    return False
