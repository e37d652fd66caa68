"""Lets the probe see the watcher's requests. By itself, it looks for them only when the job allocates host memory."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_poll: Any = None


def poll_requests() -> None:
    """Does nothing without the probe, or until a framework has imported ctypes, as all of them do."""
    global _poll
    ctypes = sys.modules.get("ctypes")
    if _poll is None and ctypes is not None and hasattr(ctypes, "pythonapi"):
        _poll = getattr(ctypes.PyDLL(None), "oomcast_poll_requests", False)
    if _poll:
        _poll()
