"""The warnings that a process gave and the exception that ended it, for the watcher to explain.

Both are read from what Python keeps anyway, so nothing of the job's is replaced.
"""

from __future__ import annotations

import sys

MOST_WARNINGS = 32
MOST_CAUSES = 4
INNERMOST_FRAMES = 8
MOST_LINES = 40
LONGEST_LINE = 1500
PIECE = 250  # Of a line, since the wire has a limit for each field.


def warning_lines() -> list[str]:
    """Each module has a registry of what it has warned of, so that it warns once."""
    lines = []
    for module in list(sys.modules.values()):
        # A lazy module would load itself to answer in the usual way.
        names = object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}
        for key in list(names.get("__warningregistry__", ())):
            if type(key) is tuple and not issubclass(key[1], (DeprecationWarning, FutureWarning)):
                lines.append(f"{key[1].__name__}: {' '.join(key[0].split())}")
    return lines[-MOST_WARNINGS:]


def exception_lines(error: BaseException | None, depth: int = MOST_CAUSES) -> list[str]:
    """Much as Python prints it, but with no file read."""
    if error is None or depth == 0:
        return []
    frames = []
    trace = error.__traceback__
    while trace is not None:
        code = trace.tb_frame.f_code
        frames.append(f'  File "{code.co_filename}", line {trace.tb_lineno}, in {code.co_name}')
        trace = trace.tb_next
    kind = type(error)
    name = kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
    # TensorFlow puts the message after a traceback of its own.
    message = f"{name}: {error}".splitlines()
    del message[MOST_LINES // 2 : -MOST_LINES // 2]
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    return exception_lines(cause, depth - 1) + frames[-INNERMOST_FRAMES:] + message


def last_words(error: BaseException | None) -> list[tuple[str, ...]]:
    lines = [line[:LONGEST_LINE] for line in warning_lines() + exception_lines(error)]
    return [("said", *(line[at : at + PIECE] for at in range(0, len(line), PIECE))) for line in lines]
