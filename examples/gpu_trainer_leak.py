"""A Transformers Trainer job with a slow leak on the GPU: it keeps some logits of every step, to look at later.

    oomcast run -- python examples/gpu_trainer_leak.py
    oomcast run -- python examples/gpu_trainer_leak.py --fixed

The leak fills the card in about 40 minutes, and then the job dies of PyTorch's out-of-memory error. It trains GPT-2
from random weights on random tokens, so nothing is downloaded. Without a GPU, start it with tests/simulated_gpu/run.
"""

import argparse
import tempfile
import time
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

GIB = 1 << 30
STEPS_PER_SECOND = 4
BATCH, LENGTH = 4, 256
TRAINING_BYTES = 4 * GIB  # Roughly what the model, its optimizer and one step take.


class InspectingTrainer(Trainer):
    def __init__(self, *arguments: Any, rows_to_keep: int, fixed: bool, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.rows_to_keep, self.fixed = rows_to_keep, fixed
        self.samples: list[torch.Tensor] = []

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **keywords: Any) -> Any:
        loss, outputs = super().compute_loss(model, inputs, return_outputs=True, **keywords)
        if model.training:
            if self.fixed:
                self.samples.clear()
            self.samples.append(outputs.logits.detach().flatten(0, 1)[: self.rows_to_keep].clone())
        return (loss, outputs) if return_outputs else loss


class Pace(TrainerCallback):
    """Makes the job take the same time on any card."""

    def __init__(self) -> None:
        self._next_step = 0.0

    def on_step_end(self, *_: Any, **__: Any) -> None:
        time.sleep(max(0.0, self._next_step - time.monotonic()))
        self._next_step = time.monotonic() + 1 / STEPS_PER_SECOND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=40, help="in how long the leak fills the card")
    parser.add_argument("--gib", type=float, help="use only this much of the card")
    parser.add_argument("--fixed", action="store_true", help="keep only the last step's logits")
    args = parser.parse_args()

    free, total = torch.cuda.mem_get_info()
    if args.gib:
        free = min(free, int(args.gib * GIB))
        torch.cuda.set_per_process_memory_fraction(free / total)
    config = GPT2Config(attn_implementation="eager")
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config)
    steps = round(args.minutes * 60 * STEPS_PER_SECOND)
    rows_to_keep = max(1, round((free - TRAINING_BYTES) / steps / (4 * config.vocab_size)))
    data = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(config.vocab_size, (2000, LENGTH))]

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            max_steps=steps if args.fixed else 2 * steps,
            per_device_train_batch_size=BATCH,
            per_device_eval_batch_size=BATCH,
            eval_strategy="steps",
            eval_steps=500,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        InspectingTrainer(
            model,
            arguments,
            train_dataset=data,
            eval_dataset=data[:40],
            callbacks=[Pace()],
            rows_to_keep=rows_to_keep,
            fixed=args.fixed,
        ).train()


if __name__ == "__main__":
    main()
