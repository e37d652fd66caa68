"""Keeps our errors from the job, and the job's from being lost in our code."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from typing_extensions import ParamSpec

    Parameters = ParamSpec("Parameters")
    Result = TypeVar("Result")

MOST_PROBLEMS = 4

# What has gone wrong, for the watcher to tell the user.
problems: list[str] = []


def guarded(function: Callable[Parameters, Result]) -> Callable[Parameters, Result | None]:
    """Makes `function` return None where it would have raised."""

    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result | None:
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            if comes_from_signal_handler(error):
                raise
            problem = f"{function.__module__.rpartition('.')[2]}.{function.__name__}: {error!r}"
            if len(problems) < MOST_PROBLEMS and problem not in problems:
                problems.append(problem)
            return None

    return call


def comes_from_signal_handler(error: Exception) -> bool:
    """A handler may interrupt any code, and raise a timeout there.

    It is known by being installed or, if it has since made way for another, by having its caller as an argument.
    """
    handlers = [_signal.getsignal(number) for number in range(1, _signal.NSIG)]
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers]
    trace = error.__traceback__
    while trace is not None:
        frame, trace = trace.tb_frame, trace.tb_next
        if frame.f_back is None or frame.f_globals.get("__name__", "").startswith("oomcast."):
            continue
        arguments = [each for value in frame.f_locals.values() for each in (value if type(value) is tuple else [value])]
        if frame.f_code in codes or any(each is frame.f_back for each in arguments):
            return True
    return False
