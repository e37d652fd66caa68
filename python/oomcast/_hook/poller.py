"""The hook's one thread. A process that may use a GPU gets it, so that counters are read without steps too."""

from __future__ import annotations

import _thread
import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

STOP_PATIENCE_S = 2


class Poller:
    """`threading` does not know of it, so the job neither lists it nor waits for it."""

    def __init__(self, poll: Callable[[], float | None]) -> None:
        """`poll` returns how long to wait before it is called again, or None to end."""
        self._stop = _thread.allocate_lock()
        self._running = _thread.allocate_lock()
        self._stop.acquire()
        self._running.acquire()
        # A thread inherits the mask, and must not take signals that the job waits for in another.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            _thread.start_new_thread(self._run, (poll,))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _run(self, poll: Callable[[], float | None]) -> None:
        try:
            while (wait := poll()) is not None and not self._stop.acquire(timeout=wait):
                pass
        finally:
            self._running.release()

    def has_ended(self) -> bool:
        return not self._running.locked()

    def stop(self) -> None:
        """A thread that is inside a framework's C++ when Python shuts down would abort the process."""
        self._stop.release()
        self._running.acquire(timeout=STOP_PATIENCE_S)
