"""The calls that a training loop makes."""

from __future__ import annotations

import contextlib
import operator
import sys
from collections.abc import Iterator
from typing import Any

from oomcast._hook import steps
from oomcast._hook.dynamo import is_compiling
from oomcast._hook.reporter import reporter
from oomcast._status import Status, parse_status

_handled_incident = 0
_last_collective: object = None


def step(number: int | None = None, *, total: int | None = None) -> None:
    """Reports that a training step has ended. After the first call, steps are not counted automatically.

    `number` is the number of steps done, for a job that has resumed. By default it is one more than before. `total` is
    the number of steps in the whole job. With it, there is no warning if the job will end before memory runs out.
    """
    if is_compiling():
        return
    done, planned = (None if each is None else operator.index(each) for each in (number, total))
    reporter.end_step(steps.BY_THE_JOB, done, planned)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    """Names a part of the job, such as "validation". A finding then says in which part the memory is gained."""
    if is_compiling():
        yield
        return
    name = str(name)
    reporter.switch_phase(name, begins=True)
    try:
        yield
    finally:
        reporter.switch_phase(name, begins=False)


def status() -> Status:
    """The forecast for the resource that is most at risk. It may wait a tenth of a second for the watcher."""
    return parse_status(reporter.status(fresh=True))


def should_checkpoint(*, all_ranks: bool = False, group: Any = None) -> bool:
    """Returns True once per incident, when memory is still growing and will run out within 15 minutes.

    With `all_ranks`, every rank of the torch.distributed `group` gets the same result from the same call, whichever
    rank is running out. The call is then a collective operation, so all ranks must make it equally often.
    """
    global _handled_incident
    reporter.note_loop()
    incident = int((reporter.status(fresh=False) or {}).get("incident", 0))
    if all_ranks or group is not None:
        incident = _latest_among_ranks(incident, group)
    is_new = incident > _handled_incident
    _handled_incident = max(incident, _handled_incident)
    return is_new


def is_distributed() -> bool:
    distributed = sys.modules.get("torch.distributed")
    return bool(distributed and distributed.is_available() and distributed.is_initialized())


def _latest_among_ranks(incident: int, group: Any) -> int:
    """Ranks learn of an incident at different steps. They agree on its id, so that they save only once for it."""
    global _last_collective
    if not is_distributed():
        return incident
    torch = sys.modules["torch"]
    latest = torch.tensor([incident], dtype=torch.int64, device=_device_for(torch, group))
    work = torch.distributed.all_reduce(latest, op=torch.distributed.ReduceOp.MAX, group=group, async_op=True)
    if work is not None:
        work.wait()
    # If Gloo's thread drops the last reference to the work, it needs the GIL, which aborts a job that is exiting.
    _last_collective = work if latest.device.type == "cpu" else None
    return int(latest.item())


def _device_for(torch: Any, group: Any) -> Any:
    """A device that the group supports. A rank that never called `set_device` must not end up on GPU 0."""
    distributed = torch.distributed
    kinds = [pair.partition(":")[0] for pair in distributed.get_backend_config(group).split(",")]
    if "cpu" in kinds:
        return "cpu"
    bound = getattr(group or distributed.group.WORLD, "bound_device_id", None)
    if bound is not None or kinds[0] != "cuda" or torch.cuda.memory_allocated():
        return bound or kinds[0]
    candidates = [torch.cuda.current_device(), *range(torch.cuda.device_count())]
    return f"cuda:{max(candidates, key=torch.cuda.memory_allocated)}"
