"""A model that leaks 100 MB in every step, under each of three trainers. The callback saves it and stops.

oomcast run --limit 3GiB -- python examples/trainer_callbacks.py lightning
"""

import argparse
import time
from typing import Any

STEPS = 100
KEPT: list[bytes] = []


def leak() -> None:
    KEPT.append(b"x" * 100_000_000)
    time.sleep(0.05)


def with_lightning() -> int:
    import lightning
    import torch

    from oomcast.lightning import OomcastCallback

    class Model(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.layer = torch.nn.Linear(8, 1)

        def training_step(self, batch: Any) -> Any:
            leak()
            return self.layer(batch).square().mean()

        def configure_optimizers(self) -> Any:
            return torch.optim.Adam(self.parameters())

    callback = OomcastCallback("saved/model.ckpt", stop=True, tensorboard="logs")
    trainer = lightning.Trainer(max_epochs=1, callbacks=[callback], logger=False, enable_checkpointing=False)
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.rand(STEPS, 8)))
    return int(trainer.global_step)


def with_huggingface() -> int:
    import torch
    import transformers

    from oomcast.huggingface import OomcastCallback

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=16, n_embd=8, n_layer=1, n_head=1))
    model.register_forward_hook(lambda *_: leak())
    rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(16, (STEPS, 4))]
    arguments = transformers.TrainingArguments("saved", max_steps=STEPS, save_strategy="no", report_to=[])
    callback = OomcastCallback(stop=True, tensorboard="logs")
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[callback])
    trainer.train()
    return int(trainer.state.global_step)


def with_keras() -> int:
    import keras

    from oomcast.keras import OomcastCallback

    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    leaker = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda batch, logs: leak())
    callback = OomcastCallback("saved/model.keras", stop=True, tensorboard="logs")
    model.fit(keras.ops.ones((STEPS, 8)), keras.ops.ones((STEPS,)), batch_size=1, callbacks=[leaker, callback])
    return int(model.optimizer.iterations)


def main() -> None:
    trainers = {"lightning": with_lightning, "huggingface": with_huggingface, "keras": with_keras}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer", choices=trainers)
    print(f"\nstopped at step {trainers[parser.parse_args().trainer]()}")


if __name__ == "__main__":
    main()
