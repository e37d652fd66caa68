"""Keeps torch.compile from tracing oomcast's code, which would break the job's graphs or fill its caches."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")


def is_compiling() -> bool:
    """The tracer replaces this call with a constant, so it never sees the code that the call guards."""
    if "torch._dynamo" not in sys.modules:
        return False
    compiler = getattr(sys.modules["torch"], "compiler", None)
    return compiler is not None and hasattr(compiler, "is_compiling") and compiler.is_compiling()


def untraced(work: Callable[[], Result]) -> Result:
    """Runs `work` untraced. It may interrupt the job between two graphs of a compiled function."""
    if "torch._dynamo" not in sys.modules:
        return work()
    set_tracer = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame
    tracer = set_tracer(None)
    try:
        return work()
    finally:
        set_tracer(tracer)
