"""A callback for the Trainer of Hugging Face Transformers."""

from __future__ import annotations

import os
from typing import Any

from transformers import TrainerCallback

from oomcast._callback import Watch


class OomcastCallback(TrainerCallback):
    """Makes the trainer save a checkpoint, in its `output_dir`, when memory is about to run out.

    `stop` ends the training after the save. `tensorboard` is a folder to log the forecast to. With several ranks, the
    ranks agree on whether to save once in `every` steps.
    """

    def __init__(
        self, *, stop: bool = False, tensorboard: str | os.PathLike[str] | None = None, every: int = 5
    ) -> None:
        self._watch = Watch(stop, tensorboard, every)

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._watch.begin(state.is_world_process_zero)
        self._watch.enter("training")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self._watch.end_step(state.global_step, state.max_steps):
            control.should_save = True
            control.should_training_stop = self._watch.stop_now() or control.should_training_stop

    def on_prediction_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._watch.enter("validation")

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._watch.leave("validation")

    def on_predict(self, args: Any, state: Any, control: Any, metrics: Any, **kwargs: Any) -> None:
        self._watch.leave("validation")

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._watch.end()
