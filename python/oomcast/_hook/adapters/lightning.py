"""Lightning under Slurm: its signal handler saves and then requeues the job, but oomcast's signal should only save."""

from __future__ import annotations

import _socket
import contextlib
import functools
import os
import struct
import sys
from typing import Any

from oomcast._hook.guard import guarded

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


@guarded
def attach(module: Any) -> None:
    if "SLURM_JOB_ID" not in os.environ or vars(module._SignalConnector).get("_oomcast_listens"):
        return
    connector = module._SignalConnector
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

    connector._oomcast_listens = True
    connector.register_signal_handlers = register_signal_handlers
    connector._slurm_sigusr_handler_fn = handle_signal
