"""The warnings that a process gave and the exception that ended it, for the watcher to explain.

Both are read from what Python keeps anyway, so nothing of the job's is replaced, and none of its code is run.
"""

from __future__ import annotations

import sys

from oomcast._hook.wire import Link, pieces

MOST_WARNINGS = 32
MOST_CAUSES = 4
INNERMOST_FRAMES = 8
MOST_LINES = 40
LONGEST_LINE = 1500


def attributes(thing: object) -> dict[str, object]:
    """The object's dict. Reading it in the usual way would make a lazy module load itself."""
    found: dict[str, object] = object.__getattribute__(thing, "__dict__")
    return found


def warning_lines() -> list[str]:
    """Reads the registry in which each module records its warnings, so that it gives each only once."""
    lines = []
    for module in list(sys.modules.values()):
        registry = attributes(module).get("__warningregistry__") if issubclass(type(module), type(sys)) else None
        for key in list(registry) if type(registry) is dict else []:
            if type(key) is tuple and not issubclass(key[1], (DeprecationWarning, FutureWarning)):
                lines.append(f"{key[1].__name__}: {' '.join(key[0].split())}")
    return lines[-MOST_WARNINGS:]


def message_lines(error: BaseException) -> list[str]:
    kind = type(error)
    name = kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
    # TensorFlow keeps its message in `_message`, and puts the important part after a traceback of its own.
    parts = [*error.args, attributes(error).get("_message")]
    message = " ".join(dict.fromkeys(part for part in parts if type(part) is str))
    lines = (f"{name}: {message}" if message else name).splitlines()
    del lines[MOST_LINES // 2 : -MOST_LINES // 2]
    return lines


def chain_of(error: BaseException | None, depth: int = MOST_CAUSES) -> list[BaseException]:
    """The error, and the errors that it was raised `from`. An error that was only being handled may be unrelated."""
    if error is None or depth == 0:
        return []
    return [error, *chain_of(error.__cause__, depth - 1)]


def exception_lines(error: BaseException | None, depth: int = MOST_CAUSES) -> list[str]:
    """The exception, roughly as Python prints it."""
    if error is None or depth == 0:
        return []
    lines = exception_lines(error.__cause__, depth - 1)
    if error.__context__ is not None and not error.__suppress_context__:
        lines = [*exception_lines(error.__context__, depth - 1), "During handling of the above exception:"]
    frames = []
    trace = error.__traceback__
    while trace is not None:
        code = trace.tb_frame.f_code
        frames.append(f'  File "{code.co_filename}", line {trace.tb_lineno}, in {code.co_name}')
        trace = trace.tb_next
    lines += frames[-INNERMOST_FRAMES:] + message_lines(error)
    if sys.version_info >= (3, 11) and isinstance(error, BaseExceptionGroup):  # noqa: F821
        lines += [line for each in error.exceptions[:MOST_CAUSES] for line in exception_lines(each, depth - 1)]
    return lines


def start_of(line: str) -> str:
    """Cuts a long line at a space, since the watcher cannot recognise and mask half of a secret."""
    return line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE].rpartition(" ")[0] + " ..."


def report(socket_name: str, error: BaseException | None) -> None:
    lines = [start_of(line) for line in warning_lines() + exception_lines(error)]
    if lines:
        link = Link(socket_name)
        link.send(("said", *pieces(line)) for line in lines)
        link.close()
