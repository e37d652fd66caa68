"""Counts the batches of evaluation, generation and serving, but only while GPU memory rises and nothing is trained.

A batch is a call of one outermost module. Observing such calls could make the compiler compile again. So in a process
that uses the compiler, a batch is an item from one DataLoader.
"""

from __future__ import annotations

import _thread
import sys
import time
from typing import TYPE_CHECKING, Any

from oomcast._hook.dynamo import is_compiling
from oomcast._hook.guard import guarded
from oomcast._hook.patch import observe_calls
from oomcast._hook.reporter import reporter
from oomcast._hook.rise import Rise

if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

    from oomcast._hook.levels import Device


class CallObserver:
    """Replaces the class attribute `Module._compiled_call_impl`, which is None and is read at each call of a module.

    PyTorch's own hooks would not do. With one of them, `forward` is called from another line, so that a warning which
    has been shown once is shown again.
    """

    def __init__(self, observe: Callable[[object], None]) -> None:
        self._observe = observe

    def __get__(self, module: object, _: type | None = None) -> None:
        if module is not None:
            self._observe(module)


class Batches:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._lock = _thread.RLock()
        self._uses_compiler = False
        self._undo_at_compile: list[Callable[[], object]] = []
        self._remove_hook: Callable[[], object] | None = None
        self._rise = Rise()
        self._steps_done = 0
        # The id of the one module or iterator that is counted, since a batch may pass through several.
        self._counted: int | None = None
        self._last_item: tuple[int, int] | None = None

    def attach(self) -> None:
        # `torch.compile` makes one of these before it compiles anything.
        for name in ("_TorchCompileInductorWrapper", "_TorchCompileWrapper"):
            if name in vars(self._torch):
                self._undo_at_compile.append(observe_calls(vars(self._torch)[name], "__init__", self._note_compile))

    def _note_compile(self, *_: object, **__: object) -> None:
        """Compiled code may itself call `torch.compile`, so it must find nothing of oomcast there."""
        self._avoid_module_hook()
        for undo in self._undo_at_compile:
            undo()

    @guarded
    def _avoid_module_hook(self) -> None:
        with self._lock:
            if not self._uses_compiler:
                self._uses_compiler = True
                self.stop()

    def forget_after_fork(self) -> None:
        self._lock, self._rise = _thread.RLock(), Rise()
        self.stop()

    @guarded
    def poll(self, devices: list[Device]) -> None:
        if self._steps_done != reporter.steps_done():
            self._steps_done, self._rise = reporter.steps_done(), Rise()
        is_rising = self._rise.update(
            time.monotonic(),
            allocated=sum(each.allocated for each in devices),
            peak=sum(each.peak or 0 for each in devices),
            at_batch=sum(each.at_step for each in devices),
        )
        if not (is_rising and reporter.may_count_batches()):
            self.stop()
            return
        if has_compiler_backend():
            self._avoid_module_hook()
        with self._lock:
            if self._remove_hook is None:
                # The attribute is new in PyTorch 2.1.
                sees_calls = not self._uses_compiler and "_compiled_call_impl" in vars(self._torch.nn.Module)
                self._remove_hook = self._hook_modules() if sees_calls else self._hook_loaders()
        if reporter.have_batches_paused():
            # The job may have gone on to another model.
            self._counted = None

    @guarded
    def stop(self) -> None:
        with self._lock:
            if self._remove_hook is not None:
                self._remove_hook()
            self._remove_hook = self._counted = None
        reporter.end_batches()

    def _hook_modules(self) -> Callable[[], object]:
        base = self._torch.nn.Module
        base._compiled_call_impl = CallObserver(self._before_call)
        return lambda: setattr(base, "_compiled_call_impl", None)

    def _before_call(self, module: object) -> None:
        """Every module calls this, so the usual case is only a comparison."""
        if (self._counted is None or self._counted == id(module)) and not is_compiling():
            self._count_call(module)

    @guarded
    def _count_call(self, module: object) -> None:
        if self._counted is None and may_be_model(module) and self._is_outermost():
            self._counted = id(module)
        if self._counted == id(module):
            reporter.count_batch()

    def _is_outermost(self) -> bool:
        call, calls = self._torch.nn.Module._wrapped_call_impl.__code__, 0
        frame: FrameType | None = sys._getframe()
        while frame is not None and calls < 2:
            calls += frame.f_code is call
            frame = frame.f_back
        return calls < 2

    def _hook_loaders(self) -> Callable[[], object]:
        # Unlike `__next__`, this method does not call the data set, whose stacks and warnings so stay as they are.
        return observe_calls(self._torch.utils.data.dataloader._BaseDataLoaderIter, "_next_index", self._count_item)

    def _count_item(self, iterator: Any) -> None:
        item = (id(iterator), iterator._num_yielded)
        # Each epoch has a new iterator. With workers, it asks for several indices before it yields anything.
        if item[1] == 0:
            self._counted = None
        elif self._counted in (None, id(iterator)) and item != self._last_item:
            self._counted, self._last_item = id(iterator), item
            reporter.count_batch()


def has_compiler_backend() -> bool:
    """This also shows a use of the compiler from before the hook was started, or without `torch.compile`."""
    backends = getattr(sys.modules.get("torch._dynamo.eval_frame"), "cached_backends", {})
    return any(each is not None for each in list(backends.values()))


def may_be_model(module: object) -> bool:
    """DataParallel's replicas are new in each batch. A loss or an activation may be new too, or be called often."""
    state = object.__getattribute__(module, "__dict__")
    is_function = type(module).__module__.startswith("torch.nn.") and not (state["_parameters"] or state["_modules"])
    return not is_function and not state.get("_is_replica")
