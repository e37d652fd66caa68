"""The hook's own threads. Only a process that may use a GPU has any."""

from __future__ import annotations

import _thread
import signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

STOP_TIMEOUT_S = 2


class Thread:
    """A thread that `threading` does not know of, so the job neither lists it nor waits for it."""

    def __init__(self, work: Callable[[Thread], object]) -> None:
        self._stop = _thread.allocate_lock()
        self._running = _thread.allocate_lock()
        self._stop.acquire()
        self._running.acquire()
        self._stop_once = [self._stop.release]
        # A thread inherits the mask, and must not take signals that the job waits for in another.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            _thread.start_new_thread(self._run, (work,))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _run(self, work: Callable[[Thread], object]) -> None:
        try:
            work(self)
        finally:
            self._running.release()

    def sleep(self, seconds: float = -1) -> bool:
        """For the thread itself. Returns False as soon as it is asked to stop, and by default waits for that."""
        return not self._stop.acquire(timeout=seconds)

    def has_ended(self) -> bool:
        return not self._running.locked()

    def ask_to_stop(self) -> None:
        while self._stop_once:
            self._stop_once.pop()()

    def stop(self) -> None:
        self.ask_to_stop()
        if self._running.acquire(timeout=STOP_TIMEOUT_S):
            self._running.release()
