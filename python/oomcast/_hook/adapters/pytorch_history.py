"""Turns PyTorch's memory history, which keeps a stack for each live block, on and off without disturbing the job.

The history is switched on and off by one thread that does nothing else. PyTorch installs a callback in the thread that
switches it on, and prints a warning if another thread switches it off. That callback must not be in a thread of the
job's either, since a forked worker would inherit it, and it calls CUDA.
"""

from __future__ import annotations

import _thread
import time
from typing import Any

from oomcast._hook.adapters.pytorch_snapshots import can_skip_events
from oomcast._hook.guard import guarded
from oomcast._hook.patch import observe_calls
from oomcast._hook.thread import Thread

# An allocation checks the level and then calls the recorder, without a lock, and switching off clears the recorder
# first. So the level is lowered in a separate call, and allocations in progress get this long to finish.
DRAIN_S = 0.1


class History:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._thread: Thread | None = None
        self._thread_id: int | None = None
        self._is_ours = False
        self._is_jobs = False
        self._job_has_events = False
        self._job_has_native_stacks = False

    def attach(self) -> None:
        native = self._torch._C
        observe_calls(native, "_cuda_record_memory_history", self._note_call)
        observe_calls(
            native, "_cuda_record_memory_history_legacy", lambda enabled, *_: self._note_call(enabled, True, "all")
        )
        if self._torch.cuda.is_initialized() and getattr(native, "_cuda_isHistoryEnabled", lambda: False)():
            self._note_call("all", "all", "all")

    def _note_call(self, enabled: object, context: object, stacks: object, *_: object) -> None:
        """Stops oomcast's recording, so that the job's own call finds the history as it would be without oomcast."""
        if _thread.get_ident() == self._thread_id:
            return
        self._is_jobs = True
        self.stop()
        self._is_jobs = bool(enabled)
        self._job_has_events = bool(enabled) and enabled != "state"
        # Blocks keep their stacks after the history is switched off.
        self._job_has_native_stacks |= bool(enabled and context) and stacks != "python"

    def is_slow_to_read(self) -> bool:
        """Resolving C++ frames, or copying an unbounded log of events, can pause the job for minutes."""
        return self._job_has_native_stacks or (self._job_has_events and not can_skip_events(self._torch))

    def follow(self, is_wanted: bool) -> bool:
        """Switches the history on or off, unless the job uses it. Returns whether it is wanted and on."""
        is_idle = self._thread is None or self._thread.has_ended()
        if is_wanted and is_idle and not self._is_jobs and not self.is_slow_to_read():
            self._thread = Thread(self._record)
        elif not is_wanted and self._thread is not None:
            self._thread.ask_to_stop()
        return is_wanted and (self._is_ours or self._is_jobs)

    def stop(self) -> None:
        if self._thread is not None:
            self._thread.stop()

    def forget_after_fork(self) -> None:
        self._thread = self._thread_id = None

    @guarded
    def _record(self, thread: Thread) -> None:
        switch = self._torch.cuda.memory._record_memory_history
        if self._is_jobs:
            return
        self._thread_id = _thread.get_ident()
        try:
            # A stack for each live block and no log of events: the default log has no bound.
            switch("state", context="state", stacks="python", max_entries=1)
            self._is_ours = True
            thread.sleep()
            self._is_ours = False
            switch("state", context=None, stacks="python", max_entries=1)
            time.sleep(DRAIN_S)
            switch(None)
        finally:
            self._thread_id = None
