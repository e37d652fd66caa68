"""Reports the process's steps, phases and GPUs to the watcher, and keeps the status that it sends back."""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time

from oomcast._hook import guard, is_interactive, watcher
from oomcast._hook.final_output import LONGEST_LINE, chain_of, message_lines
from oomcast._hook.guard import guarded
from oomcast._hook.levels import host_bytes
from oomcast._hook.phases import Phases
from oomcast._hook.probe import poll_requests
from oomcast._hook.steps import BY_THE_JOB, Steps
from oomcast._hook.wire import Link, pieces

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oomcast._hook.levels import Allocator, Device, Failure
    from oomcast._hook.thread import Thread
    from oomcast._hook.wire import Line

STATUS_TIMEOUT_S = 0.1
FIRST_POLL_S = 0.01
# The report of a failed allocation waits this long for the lock, which is longer than any snapshot takes.
FAILURE_TIMEOUT_S = 1
# Snapshots are taken between steps, unless there has been none for this long.
NO_STEPS_S = 10


class Reporter:
    """Any thread or signal handler may call this. So a caller that cannot get the lock soon skips its report."""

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
        self._batches = Steps()
        self._batch_sent_at = float("-inf")
        self._phases.is_evaluating = False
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
            self.send_report(lambda: [])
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

    def _with_lock(self, work: Callable[[], object], timeout: float = 0) -> None:
        lock = self._lock
        if lock._is_owned():  # type: ignore[attr-defined]
            return
        # Written so that an exception from a signal handler, at any point, cannot leave the lock taken.
        try:
            if lock.acquire(timeout=timeout):
                work()
        finally:
            try:
                lock.release()
            except RuntimeError:
                pass

    def _with_link(self, work: Callable[[Link], object], timeout: float = 0) -> None:
        if self._name:
            self._with_lock(lambda: (link := self._open_link()) and work(link), timeout)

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
                # These two errors depend on the job's state at this moment, and are temporary.
                if not isinstance(error, (MemoryError, RecursionError)):
                    allocator.mark_unreadable("this version does not answer as oomcast expects")
        return sum(device.allocated for device in self._devices())

    def _measure(self) -> tuple[int, int]:
        return host_bytes(), self._measure_devices()

    def _send(self, link: Link, levels: tuple[int, int], more: list[Line]) -> None:
        self._phases.record_gain(levels)
        lines = [("step", self._steps.done, self._steps.total), *self._phases.lines()]
        if self._batches.done:
            lines.append(("batches", self._batches.done))
        lines += [device.take_line() for device in self._devices()]
        lines += [("notice", notice) for notice in guard.notices]
        self._notices_sent = len(guard.notices)
        if self.generator:
            lines.append(("generator", *self.generator))
        link.send(lines + more)
        self._reported_at = time.monotonic()

    def _trace(self, link: Link, may_snapshot: bool) -> list[Line]:
        link.receive()
        is_wanted = "trace" in link.status
        return [line for each in self.allocators for line in guarded(each.trace)(is_wanted, may_snapshot) or []]

    @guarded
    def send_report(self, more: Callable[[], list[Line]], timeout: float = STATUS_TIMEOUT_S) -> None:
        """Sends a report now, with the lines that `more` returns."""

        def report(link: Link) -> None:
            link.receive()
            self._send(link, self._measure(), more())

        self._with_link(report, timeout)

    @guarded
    def end_step(self, counter: int, done: int | None = None, total: int | None = None) -> None:
        if self._name and self._steps.count(counter, done, total):
            self._phases.is_evaluating = False
            self._stepped_at = time.monotonic()
            if self._steps.can_afford(self._stepped_at):
                self._with_link(self._report_step)

    def begin_fit(self, optimizer_steps: int | None = None) -> None:
        self._steps.begin_fit(optimizer_steps)

    def steps_done(self) -> int:
        return self._steps.done or 0

    def may_count_batches(self) -> bool:
        """The batches between two training steps, as with gradient accumulation, are part of the step."""
        return bool(self._name) and self._steps.have_paused(time.monotonic())

    def have_batches_paused(self) -> bool:
        return self._batches.have_paused(time.monotonic())

    @guarded
    def count_batch(self) -> None:
        """Counts a batch of evaluation, generation or serving. It must be called at the same point of each batch."""
        if self.may_count_batches():
            self._batches.count(BY_THE_JOB, None, None)
            self._phases.is_evaluating = True
            self._stepped_at = time.monotonic()
            if self._batches.can_afford(self._stepped_at):
                self._with_link(self._report_batch)

    def end_batches(self) -> None:
        if self._phases.is_evaluating:
            self._phases.is_evaluating = False
            for device in self._devices():
                device.forget_steps()

    def _measure_step(self, steps: Steps) -> tuple[int, int]:
        before = time.thread_time()
        levels = self._measure()
        steps.pay(time.monotonic(), time.thread_time() - before, self._interval)
        for device in self._devices():
            device.note_step()
            self.start_polling()
        return levels

    def _report_batch(self, link: Link) -> None:
        levels, now = self._measure_step(self._batches), time.monotonic()
        wants_sample = self._batches.needs_sample(levels)
        if wants_sample or now - self._batch_sent_at >= self._interval / 2:
            self._batch_sent_at = now
            self._send(link, levels, self._trace(link, may_snapshot=True) + [("sample",)] * wants_sample)

    def _report_step(self, link: Link) -> None:
        levels, now = self._measure_step(self._steps), time.monotonic()
        wants_sample = self._steps.needs_sample(levels)
        if wants_sample or now - min(self._reported_at, self._looped_at) >= self._interval / 2:
            self._looped_at = now
            self._send(link, levels, self._trace(link, may_snapshot=True) + [("loop",)] + [("sample",)] * wants_sample)

    @guarded
    def note_loop(self) -> None:
        """Like a step, a call of should_checkpoint shows that the job's loop is running, and it is not just loading."""
        if time.monotonic() - self._looped_at >= self._interval:
            self._looped_at = time.monotonic()
            self.send_report(lambda: [("loop",)], timeout=0)

    @guarded
    def switch_phase(self, name: str, begins: bool) -> None:
        def record_gain(link: Link) -> None:
            start = time.monotonic()
            if link.status.get("verdict") != "leak" and not self._phases.can_afford(start):
                self._phases.record_gain(None)
                return
            levels = self._measure()
            self._phases.record_gain(levels)
            self._phases.pay(start, time.monotonic())
            if start - self._reported_at >= self._interval:
                link.receive()
                self._send(link, levels, [])

        self._with_link(record_gain)
        if self._phases.switch(name, begins, long=self._interval / 2):
            self._with_link(lambda link: self._send(link, self._measure(), []))

    def note_failure(self, allocator: Allocator, failure: Failure) -> None:
        """The job may yet catch the error. The watcher waits to see whether it goes on."""
        allocator.last_failure = failure
        self.send_report(lambda: failure.lines(allocator.name), FAILURE_TIMEOUT_S)

    @guarded
    def _look_for_uncaught_failure(self) -> None:
        """This also runs before the exit, since a process whose main thread has died may hang on its other threads."""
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
                    self.send_report(lines.copy, FAILURE_TIMEOUT_S)
                    return

    @guarded
    def status(self, fresh: bool) -> dict[str, str] | None:
        """The watcher's latest status, or None without a watcher. The watcher pushes each change of level."""

        def ask(link: Link) -> None:
            link.receive()
            asked_at = time.monotonic()
            is_current = link.status and not (fresh and asked_at - link.status_at > self._interval)
            # Ask at most once per interval, so that a slow watcher does not make every call wait.
            if is_current or asked_at - self._asked_at < self._interval:
                return
            self._asked_at = asked_at
            self._send(link, self._measure(), [])
            while link.status_at < asked_at and time.monotonic() < asked_at + STATUS_TIMEOUT_S and link.is_open():
                time.sleep(0.001)
                link.receive()

        self._with_link(ask, STATUS_TIMEOUT_S if fresh else 0)
        return self._link.status if self._link is not None and self._link.is_open() else None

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
        """Reads the counters between steps. Returns how long to wait before the next poll, or None to stop."""
        # This also measures in the middle of a step. The framework's peak hides that height after an earlier higher
        # peak.
        self._with_lock(self._measure_devices)
        self._look_for_uncaught_failure()
        poll_requests()
        may_have_gpus = [each.is_readable and guarded(each.poll_in_background)() for each in self.allocators]
        if self._has_new_notice():
            self.send_report(lambda: [])
        if not self._name or not any(may_have_gpus):
            return None

        def report(link: Link) -> None:
            now = time.monotonic()
            if now - self._reported_at >= self._interval * 0.7:
                self._send(link, self._measure(), self._trace(link, now - self._stepped_at > NO_STEPS_S))

        if not self._devices():
            # The first allocation usually follows at once, but may not come for hours.
            self._idle_polls += 1
            return min(FIRST_POLL_S * self._idle_polls, self._interval)
        self._with_link(report)
        return self._interval / 4


reporter = Reporter()
