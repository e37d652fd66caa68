"""A callback for Keras."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from keras.callbacks import Callback

from oomcast._callback import Watch


class OomcastCallback(Callback):
    """Saves the model and its optimizer to `path` when memory is about to run out.

    If `path` ends in `.weights.h5`, only the weights are saved. `stop` ends the training after the save. `tensorboard`
    is a folder to log the forecast to.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = "oomcast.keras",
        *,
        stop: bool = False,
        tensorboard: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        self._path = Path(path)
        if self._path.suffix not in (".keras", ".h5"):
            raise ValueError(f"Keras cannot save to {path}; end the name with .keras or .weights.h5")
        self._watch = Watch(stop, tensorboard, every=1)
        self._in_earlier_epochs = 0
        self._done = 0
        self._total: int | None = None

    def on_train_begin(self, logs: Any = None) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._watch.begin(is_first_rank=True)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._in_earlier_epochs = self._done
        steps, epochs = self.params.get("steps"), self.params.get("epochs")
        self._total = self._done + steps * (epochs - epoch) if steps and epochs else None

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._done = self._in_earlier_epochs + batch + 1
        if self._watch.end_step(self._done, self._total):
            save = self.model.save_weights if self._path.name.endswith(".weights.h5") else self.model.save
            save(str(self._path))
            self.model.stop_training = self._watch.stop_now() or self.model.stop_training

    def on_train_end(self, logs: Any = None) -> None:
        self._watch.end()
