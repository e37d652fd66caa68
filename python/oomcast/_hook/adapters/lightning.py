"""Lightning: the steps that its trainer plans, and its signal handler under Slurm.

That handler saves and then requeues the job, but oomcast's signal should only save.
"""

from __future__ import annotations

import _socket
import contextlib
import functools
import math
import os
import struct
import sys
from typing import Any

from oomcast._hook.guard import guarded
from oomcast._hook.patch import observe_calls
from oomcast._hook.reporter import reporter

PEER_CREDENTIALS = struct.Struct("iII")  # The pid, the user and the group.

# The key is the pid and the signal, since a forked child inherits its parent's listeners.
listeners: dict[tuple[int, int], _socket.socket] = {}


@guarded
def listen_for_watcher(trainer: Any) -> None:
    """Python cannot see who sent a signal, so the watcher connects here just before it sends one. See rescue.cpp."""
    environment = trainer._accelerator_connector.cluster_environment
    if not getattr(environment, "auto_requeue", False):
        return
    pid, number = os.getpid(), int(environment.requeue_signal)
    if (pid, number) in listeners:
        # Discard waiting connections. They were for signals that another handler got.
        is_from_watcher(number)
        return
    listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    listener.setblocking(False)
    listener.bind(f"\0oomcast-rescue-{pid}-{number}")
    listener.listen()
    listeners[pid, number] = listener


@guarded
def is_from_watcher(number: int) -> bool:
    """Accepts every waiting connection. Any user can connect, so only this user and root count."""
    listener = listeners.get((os.getpid(), number))
    users = set()
    with contextlib.suppress(BlockingIOError):
        while listener is not None:
            descriptor, _ = listener._accept()  # type: ignore[attr-defined]
            with contextlib.closing(_socket.socket(fileno=descriptor)) as caller:
                peer = caller.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, PEER_CREDENTIALS.size)
            users.add(PEER_CREDENTIALS.unpack(peer)[1])
    return not users.isdisjoint({0, os.geteuid()})


@guarded
def save(trainer: Any) -> None:
    if trainer.world_size > 1:
        # Slurm starts each rank by itself, so each has its own watcher, and the others may have had no signal.
        sys.stderr.write(
            "oomcast: the signal saved no checkpoint, since a rank that saves alone would hang the job; "
            "oomcast.lightning.OomcastCallback has all ranks save together\n"
        )
        return
    # Lightning's own file name is avoided, since any later job in this folder would resume from it automatically.
    path = f"{trainer.default_root_dir}/oomcast.ckpt"
    trainer.save_checkpoint(path)
    sys.stderr.write(f"oomcast: saved {path}; the job goes on\n")


def steps_left(loop: Any) -> int | None:
    """Reads only plain attributes. The trainer's own estimate may load the data, and `global_step` asks the model."""
    epoch_loop, limits = loop.epoch_loop, []
    if epoch_loop.max_steps >= 0:
        automatic = epoch_loop.automatic_optimization.optim_progress.optimizer.step.total.completed
        manual = epoch_loop.manual_optimization.optim_step_progress.total.completed
        limits.append(epoch_loop.max_steps - automatic - manual)
    if loop.max_epochs is not None and loop.max_epochs >= 0 and loop.max_batches < math.inf:
        in_epoch = math.ceil(loop.max_batches / loop.trainer.accumulate_grad_batches)
        limits.append((loop.max_epochs - loop.epoch_progress.current.processed) * in_epoch)
    return int(min(limits)) if limits and min(limits) > 0 else None


def note_fit(loop: object) -> None:
    try:
        left = steps_left(loop)
    except AttributeError:
        left = None  # This version of Lightning keeps its progress elsewhere.
    reporter.begin_fit(left)


def follow_fits(connector: Any) -> None:
    """The loop is reset once in each `fit`, after the checkpoint is restored and the batches are counted."""
    loop = type(connector.trainer.fit_loop)
    if not hasattr(loop, "_oomcast_listens"):
        loop._oomcast_listens = True
        observe_calls(loop, "reset", note_fit)


def share_signal_handler(connector: Any) -> None:
    register, save_and_requeue = connector.register_signal_handlers, connector._slurm_sigusr_handler_fn

    @functools.wraps(register)
    def register_signal_handlers(self: Any) -> None:
        listen_for_watcher(self.trainer)
        register(self)

    @functools.wraps(save_and_requeue)
    def handle_signal(self: Any, number: int, frame: object) -> None:
        if is_from_watcher(number):
            save(self.trainer)
        else:
            save_and_requeue(self, number, frame)

    connector.register_signal_handlers = register_signal_handlers
    connector._slurm_sigusr_handler_fn = handle_signal


@guarded
def attach(module: Any) -> None:
    connector = module._SignalConnector
    if vars(connector).get("_oomcast_listens"):
        return
    connector._oomcast_listens = True
    # The loop's module may not have been imported yet, but a trainer has its loop when it calls this.
    observe_calls(connector, "register_signal_handlers", follow_fits)
    if "SLURM_JOB_ID" in os.environ:
        share_signal_handler(connector)
