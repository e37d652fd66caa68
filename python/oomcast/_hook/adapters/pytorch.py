"""PyTorch: counts optimizer steps, and adds the reader of its GPU allocator."""

from __future__ import annotations

import sys
from typing import Any

from oomcast._hook import steps
from oomcast._hook.adapters.pytorch_allocator import CachingAllocator
from oomcast._hook.dynamo import is_compiling
from oomcast._hook.guard import guarded
from oomcast._hook.reporter import reporter

MOST_OPTIMIZERS = 10_000


def first_parameter(optimizer: Any) -> object:
    """DeepSpeed's ZeRO-3 steps once for each share of the parameters, with all groups but that share's emptied."""
    groups = getattr(optimizer, "param_groups", ())
    return next((group["params"][0] for group in groups if group["params"]), optimizer)


@guarded
def count_optimizer_steps() -> None:
    """A job may have several optimizers, as a GAN does. A step is over when one of them has its next turn."""
    register = getattr(sys.modules.get("torch.optim.optimizer"), "register_optimizer_step_post_hook", None)
    if register is None:
        return
    this_turn: set[object] = set()

    @guarded
    def count(optimizer: Any) -> None:
        # By what it trains, so that an optimizer that is made anew for each step is the same one.
        key = (id(type(optimizer)), id(first_parameter(optimizer)))
        if not this_turn or key in this_turn or len(this_turn) > MOST_OPTIMIZERS:
            this_turn.clear()
            reporter.end_step(steps.BY_OPTIMIZER)
        this_turn.add(key)

    def after_step(optimizer: object, *_: object) -> None:
        if not is_compiling():
            count(optimizer)

    register(after_step)


@guarded
def attach(torch: Any) -> None:
    if any(isinstance(each, CachingAllocator) for each in reporter.allocators):
        return
    count_optimizer_steps()
    allocator = CachingAllocator(torch)
    reporter.allocators.append(allocator)
    allocator.attach()
