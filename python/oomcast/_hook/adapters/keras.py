"""Keras, on any backend: the steps and phases of `fit`, `evaluate` and `predict`."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

from oomcast._hook import steps
from oomcast._hook.guard import guarded
from oomcast._hook.patch import observe_calls
from oomcast._hook.reporter import reporter

PHASES = {"train": "training", "test": "validation", "predict": "prediction"}


class BatchCount:
    """With `steps_per_execution`, Keras reports only some batches, by their number in the epoch."""

    def __init__(self) -> None:
        self._in_earlier_epochs = 0
        self._in_this_epoch = 0
        self._total: int | None = None

    def begin_epoch(self, callbacks: object, epoch: object = None, *_: object, **__: object) -> None:
        in_last_epoch, self._in_this_epoch = self._in_this_epoch, 0
        self._in_earlier_epochs += in_last_epoch
        self._total = None
        plan = vars(callbacks).get("params")
        if type(plan) is not dict:
            return
        # Keras does not know the length of a generator, but the first epoch shows it.
        epochs, batches = plan.get("epochs"), plan.get("steps") or in_last_epoch
        if isinstance(epoch, Integral) and isinstance(epochs, Integral) and isinstance(batches, Integral):
            left = (int(epochs) - int(epoch)) * int(batches)
            self._total = self._in_earlier_epochs + left if left > 0 else None

    def end_batch(self, _callbacks: object, batch: int, *_: object, **__: object) -> None:
        self._in_this_epoch = max(int(batch) + 1, self._in_this_epoch + 1)
        reporter.end_step(steps.BY_TRAINER, self._in_earlier_epochs + self._in_this_epoch, self._total)


def phase_switch(name: str, begins: bool) -> Callable[..., None]:
    def switch(*_: object, **__: object) -> None:
        # An interrupted `fit` does not report its end, so its phase may still be open.
        reporter.switch_phase(name, begins=False)
        if begins:
            reporter.switch_phase(name, begins=True)

    return switch


@guarded
def attach(module: Any) -> None:
    callbacks = module.CallbackList
    if vars(callbacks).get("_oomcast_listens"):
        return
    callbacks._oomcast_listens = True
    count = BatchCount()
    observe_calls(callbacks, "on_train_begin", lambda *_, **__: reporter.begin_fit())
    observe_calls(callbacks, "on_epoch_begin", count.begin_epoch)
    observe_calls(callbacks, "on_train_batch_end", count.end_batch)
    for mode, name in PHASES.items():
        observe_calls(callbacks, f"on_{mode}_begin", phase_switch(name, begins=True))
        observe_calls(callbacks, f"on_{mode}_end", phase_switch(name, begins=False))
