"""A callback for PyTorch Lightning."""

from __future__ import annotations

import importlib.util
import math
import os
import sys
from typing import TYPE_CHECKING, Any

from oomcast._callback import Watch

# `lightning` and `pytorch_lightning` are copies of each other, and a trainer accepts only callbacks from its own copy.
_uses_old_name = "pytorch_lightning" in sys.modules and "lightning.pytorch" not in sys.modules
if TYPE_CHECKING or (not _uses_old_name and importlib.util.find_spec("lightning")):
    from lightning.pytorch import Callback
else:
    from pytorch_lightning import Callback


class OomcastCallback(Callback):
    """Saves a checkpoint when memory is about to run out: to `path`, or to oomcast.ckpt in the trainer's folder.

    `stop` ends the training after the save. `tensorboard` is a folder to log the forecast to. With several ranks, the
    ranks agree on whether to save once in `every` steps.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        stop: bool = False,
        tensorboard: str | os.PathLike[str] | None = None,
        every: int = 5,
    ) -> None:
        self._path = path
        self._watch = Watch(stop, tensorboard, every)
        self._total: int | None = None

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        total = trainer.estimated_stepping_batches
        self._total = int(total) if 0 < total < math.inf else None
        self._watch.begin(trainer.is_global_zero)
        self._watch.enter("training")

    def on_train_batch_end(self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        # `global_step` counts each optimizer's steps, and the estimate does not.
        total = self._total and self._total * len(trainer.optimizers)
        if self._watch.end_step(trainer.global_step, total):
            trainer.save_checkpoint(self._path or f"{trainer.default_root_dir}/oomcast.ckpt")
            trainer.should_stop = self._watch.stop_now() or trainer.should_stop

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        self._watch.enter("validation")

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        self._watch.leave("validation")

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        self._watch.end()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._watch.end()
