"""`--on-critical signal:USR1` beside the handler that real Lightning installs under Slurm."""

import pytest
from servers import free_port

# It leaks until oomcast's signal has been handled. Then it sends itself the signal, as Slurm does near the time limit.
TRAINING = """
import os, signal, sys, time
import lightning, torch

kept, handled = [], []

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

    def on_train_start(self):
        handler = signal.getsignal(signal.SIGUSR1)
        signal.signal(signal.SIGUSR1, lambda *arguments: handled.append(handler(*arguments)))

    def training_step(self, batch):
        if self.global_rank == 0 and not handled:
            kept.append(b"x" * 50_000_000)
        time.sleep(0.05)
        return self.layer(batch).square().mean()

    def on_train_batch_end(self, *_):
        self.trainer.should_stop = self.trainer.strategy.broadcast(bool(handled))

    def on_train_end(self):
        print(sorted(name for name in os.listdir() if name.endswith((".ckpt", ".log"))))
        if self.trainer.world_size == 1:
            signal.raise_signal(signal.SIGUSR1)

ranks = int(os.environ["SLURM_NTASKS"])
trainer = lightning.Trainer(accelerator="cpu", devices=ranks, max_epochs=1, barebones=True)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.rand(90 * ranks, 8)))
# Gloo's thread needs the GIL to free the last broadcast, and aborts the process if Python is shutting down by then.
time.sleep(0.5)
"""
RUN = ["run", "--limit", "3GiB", "--on-critical", "signal:USR1", "--"]


@pytest.fixture(autouse=True)
def slurm(oomcast):
    scontrol = oomcast.folder / "scontrol"
    scontrol.write_text('#!/bin/sh\necho "$@" >>scontrol.log\n')
    scontrol.chmod(0o755)
    oomcast.env |= {"PATH": f"{oomcast.folder}:{oomcast.env['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    oomcast.env |= {"SLURM_JOB_ID": "42", "SLURM_JOB_NAME": "train", "SLURM_NODEID": "0"}


def as_task(oomcast, rank, ranks):
    oomcast.env |= dict.fromkeys(["SLURM_PROCID", "SLURM_LOCALID"], str(rank))
    oomcast.env |= dict.fromkeys(["SLURM_NTASKS", "SLURM_NTASKS_PER_NODE"], str(ranks))


def test_the_signal_saves_and_only_the_one_from_slurm_requeues(oomcast, torch_python):
    as_task(oomcast, 0, 1)
    done = oomcast(*RUN, torch_python, "-c", TRAINING)
    assert (done.returncode, done.stdout) == (0, "['oomcast.ckpt']\n"), done.stderr
    assert (oomcast.folder / "scontrol.log").read_text() == "requeue 42\n"
    assert (oomcast.folder / "hpc_ckpt_1.ckpt").exists()


def test_one_of_several_ranks_neither_saves_alone_nor_requeues(oomcast, torch_python):
    oomcast.env |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "GLOO_SOCKET_IFNAME": "lo"}
    tasks = []
    for rank in range(2):
        as_task(oomcast, rank, 2)
        tasks.append(oomcast.start(*RUN, torch_python, "-c", TRAINING))
    leaking, other = map(oomcast.complete, tasks)
    assert (leaking.returncode, other.returncode) == (0, 0), leaking.stderr + other.stderr
    assert leaking.stdout.endswith("[]\n")
    assert "OomcastCallback has all ranks save together" in leaking.stderr


def test_without_the_hook_the_signal_is_not_sent(oomcast, torch_python):
    as_task(oomcast, 0, 1)
    oomcast.configure('interval = "50ms"\nloading_time = "1s"\n[hook]\nenabled = false\n')
    code = TRAINING.replace("50_000_000", "20_000_000").replace("signal.raise_signal(signal.SIGUSR1)", "pass")
    done = oomcast(*RUN, torch_python, "-c", code)
    assert (done.returncode, done.stdout) == (0, "[]\n"), done.stderr
    assert "would take SIGUSR1 as Slurm's order to requeue" in done.stderr
