"""Tells the watcher of the process's steps, phases and GPUs, and keeps its answer."""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time

from oomcast._hook import guard, is_interactive, watcher
from oomcast._hook.guard import guarded
from oomcast._hook.last_words import LONGEST_LINE, chain_of, message_lines
from oomcast._hook.levels import host_bytes
from oomcast._hook.phases import Phases
from oomcast._hook.steps import Steps
from oomcast._hook.wire import Link, pieces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oomcast._hook.levels import Allocator, Device, Failure
    from oomcast._hook.thread import Thread
    from oomcast._hook.wire import Line

ANSWER_PATIENCE_S = 0.1
FIRST_POLL_S = 0.01
# The report of a failed allocation waits this long for its turn, which is longer than any snapshot.
FAILURE_TIMEOUT_S = 1
# Snapshots are taken between steps, unless there has been none for this long.
STEP_SILENCE_S = 10


class Reporter:
    """Any thread may call this, and a signal handler too. So nobody waits long for the lock: they skip their turn."""

    def __init__(self) -> None:
        name, interval = (watcher or ",1").split(",")[:2]
        self._name = name
        self._interval = float(interval)
        self.allocators: list[Allocator] = []
        self.generator: tuple[str, str, int] | None = None
        self._phases = Phases()
        self._link: Link | None = None
        self._begin_process()
        os.register_at_fork(after_in_child=guarded(self._begin_process))
        atexit.register(self._end_process)

    def _begin_process(self) -> None:
        if self._link is not None:
            self._link.close()
        self._link = None
        self._lock = _thread.RLock()
        self._poller: Thread | None = None
        self._idle_polls = 0
        self._steps = Steps()
        self._reported_at = self._stepped_at = self._asked_at = self._looped_at = float("-inf")
        self._notices_sent = 0
        self._last_error_id = 0
        for allocator in self.allocators:
            allocator.forget_after_fork()

    @guarded
    def _end_process(self) -> None:
        # A thread that is inside a framework's C++ when Python shuts down would abort the process.
        if self._poller is not None:
            self._poller.stop()
        self._look_for_uncaught_failure()
        if self._link is not None or self._has_new_notice():
            self.tell(lambda: [])
        if self._link is not None:
            self._link.close()
        self._name = ""

    def connect(self, name: str, interval: float) -> bool:
        """For a watcher that was started after the process."""
        self._link, self._name, self._interval = None, name, interval
        return self._open_link() is not None

    def _open_link(self) -> Link | None:
        if self._name and (self._link is None or not self._link.is_open()):
            try:
                self._link = Link(self._name)
            except ConnectionError:
                self._link, self._name = None, ""  # The watcher has gone.
            except BlockingIOError:
                self._link = None
        return self._link if self._name else None

    def _exclusively(self, work: Callable[[], object], patience: float = 0) -> None:
        lock = self._lock
        if lock._is_owned():  # type: ignore[attr-defined]
            return
        # Written so that a signal handler that raises, wherever it does, cannot leave the lock taken.
        try:
            if lock.acquire(timeout=patience):
                work()
        finally:
            try:
                lock.release()
            except RuntimeError:
                pass

    def _with_link(self, work: Callable[[Link], object], patience: float = 0) -> None:
        if self._name:
            self._exclusively(lambda: (link := self._open_link()) and work(link), patience)

    def _devices(self) -> list[Device]:
        return [device for each in self.allocators if each.is_readable for device in list(each.devices.values())]

    def _has_new_notice(self) -> bool:
        return len(guard.notices) > self._notices_sent

    def _measure_devices(self) -> int:
        for allocator in self.allocators:
            try:
                if allocator.is_readable:
                    allocator.measure()
            except Exception as error:
                guard.swallow(error)
                # These two come of the job's state at this moment, and pass.
                if not isinstance(error, (MemoryError, RecursionError)):
                    allocator.give_up("this version does not answer as oomcast expects")
        return sum(device.allocated for device in self._devices())

    def _measure(self) -> tuple[int, int]:
        return host_bytes(), self._measure_devices()

    def _send(self, link: Link, levels: tuple[int, int], more: list[Line]) -> None:
        self._phases.settle(levels)
        lines = [("step", self._steps.done, self._steps.total), *self._phases.lines()]
        lines += [device.take_line() for device in self._devices()]
        lines += [("notice", notice) for notice in guard.notices]
        self._notices_sent = len(guard.notices)
        if self.generator:
            lines.append(("generator", *self.generator))
        link.send(lines + more)
        self._reported_at = time.monotonic()

    def _trace(self, link: Link, may_look: bool) -> list[Line]:
        link.listen()
        is_wanted = "trace" in link.answer
        return [line for each in self.allocators for line in guarded(each.trace)(is_wanted, may_look) or []]

    @guarded
    def tell(self, more: Callable[[], list[Line]], timeout: float = ANSWER_PATIENCE_S) -> None:
        """Reports now, with what `more` gives."""

        def report(link: Link) -> None:
            link.listen()
            self._send(link, self._measure(), more())

        self._with_link(report, timeout)

    @guarded
    def end_step(self, counter: int, done: int | None = None, total: int | None = None) -> None:
        if self._name and self._steps.count(counter, done, total):
            self._stepped_at = time.monotonic()
            if self._steps.can_afford(self._stepped_at):
                self._with_link(self._measure_step)

    def _measure_step(self, link: Link) -> None:
        before = time.thread_time()
        levels = self._measure()
        now = time.monotonic()
        self._steps.pay(now, time.thread_time() - before, self._interval)
        for device in self._devices():
            device.note_step()
            self.start_polling()
        wants_sample = self._steps.deserves_sample(levels)
        if wants_sample or now - min(self._reported_at, self._looped_at) >= self._interval / 2:
            self._looped_at = now
            self._send(link, levels, self._trace(link, may_look=True) + [("loop",)] + [("sample",)] * wants_sample)

    @guarded
    def note_loop(self) -> None:
        """Like a step, a question from the job shows that its loop is running, and that it is not just loading."""
        if time.monotonic() - self._looped_at >= self._interval:
            self._looped_at = time.monotonic()
            self.tell(lambda: [("loop",)], timeout=0)

    @guarded
    def switch_phase(self, name: str, begins: bool) -> None:
        def settle(link: Link) -> None:
            start = time.monotonic()
            if link.answer.get("verdict") != "leak" and not self._phases.can_afford(start):
                self._phases.settle(None)
                return
            levels = self._measure()
            self._phases.settle(levels)
            self._phases.pay(start, time.monotonic())
            if start - self._reported_at >= self._interval:
                link.listen()
                self._send(link, levels, [])

        self._with_link(settle)
        if self._phases.switch(name, begins, long=self._interval / 2):
            self._with_link(lambda link: self._send(link, self._measure(), []))

    def note_failure(self, allocator: Allocator, failure: Failure) -> None:
        """The job may yet catch the error. The watcher waits to see whether it goes on."""
        allocator.last_failure = failure
        self.tell(lambda: failure.lines(allocator.name), FAILURE_TIMEOUT_S)

    @guarded
    def _look_for_uncaught_failure(self) -> None:
        """Also before the exit, since a process whose main thread has died may hang on its other threads."""
        uncaught = getattr(sys, "last_value", None)
        if uncaught is None or id(uncaught) == self._last_error_id or is_interactive():
            return
        self._last_error_id = id(uncaught)
        for error in chain_of(uncaught):
            message = " ".join(message_lines(error))
            for allocator in self.allocators:
                if allocator.is_out_of_memory(error, message):
                    # The watcher checks by the message whether the last failure was this one.
                    lines = allocator.last_failure.lines(allocator.name)
                    lines.append(("uncaught", *pieces(message[-2 * LONGEST_LINE :])))
                    self.tell(lines.copy, FAILURE_TIMEOUT_S)
                    return

    @guarded
    def answer(self, fresh: bool) -> dict[str, str] | None:
        """What the watcher last said, or None if there is none. It sends a change of level unasked."""

        def ask(link: Link) -> None:
            link.listen()
            asked_at = time.monotonic()
            is_current = link.answer and not (fresh and asked_at - link.answered_at > self._interval)
            # A watcher that is slow to answer must not cost every call its patience.
            if is_current or asked_at - self._asked_at < self._interval:
                return
            self._asked_at = asked_at
            self._send(link, self._measure(), [])
            while link.answered_at < asked_at and time.monotonic() < asked_at + ANSWER_PATIENCE_S and link.is_open():
                time.sleep(0.001)
                link.listen()

        self._with_link(ask, ANSWER_PATIENCE_S if fresh else 0)
        return self._link.answer if self._link is not None and self._link.is_open() else None

    @guarded
    def start_polling(self) -> None:
        if self._name and (self._poller is None or self._poller.has_ended()):
            from oomcast._hook.thread import Thread

            self._poller = Thread(self._keep_polling)

    def _keep_polling(self, thread: Thread) -> None:
        while (wait := self._poll()) is not None and thread.sleep(wait):
            pass

    @guarded
    def _poll(self) -> float | None:
        """Reads the counters where no step does. Returns how long to wait for the next time, or None to end."""
        # This also meets the middle of a step, whose height the framework's peak hides once it has been higher.
        self._exclusively(self._measure_devices)
        self._look_for_uncaught_failure()
        may_have_gpus = [each.is_readable and guarded(each.look_around)() for each in self.allocators]
        if self._has_new_notice():
            self.tell(lambda: [])
        if not self._name or not any(may_have_gpus):
            return None

        def report(link: Link) -> None:
            now = time.monotonic()
            if now - self._reported_at >= self._interval * 0.7:
                self._send(link, self._measure(), self._trace(link, now - self._stepped_at > STEP_SILENCE_S))

        if not self._devices():
            # The first allocation usually follows at once, but may not come for hours.
            self._idle_polls += 1
            return min(FIRST_POLL_S * self._idle_polls, self._interval)
        self._with_link(report)
        return self._interval / 4


reporter = Reporter()
