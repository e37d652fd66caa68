"""The steps that real trainers plan, without oomcast's callbacks."""

import pytest

START = """
from oomcast._hook.reporter import reporter

def show():
    print(reporter._steps.total)

def as_new_process():
    reporter._steps = type(reporter._steps)()
"""

LIGHTNING = """
import lightning, torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

    def training_step(self, batch):
        return self.layer(batch).sum()

class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(torch.ones(10, 8))

def fit(data=torch.ones(10, 8), resume=None, **settings):
    trainer = lightning.Trainer(accelerator="cpu", barebones=True, **settings)
    trainer.fit(Model(), torch.utils.data.DataLoader(data), ckpt_path=resume)
    show()
    return trainer

fit(max_epochs=2, accumulate_grad_batches=4)
fit(max_epochs=1)
as_new_process()
fit(max_epochs=2, limit_train_batches=0.5).save_checkpoint("saved.ckpt")
for settings in (
    {"max_epochs": 5, "limit_train_batches": 5, "resume": "saved.ckpt"},
    {"max_steps": 17, "resume": "saved.ckpt"},
    {"max_steps": 14, "data": Stream()},
    {"max_epochs": 2, "data": Stream()},
):
    as_new_process()
    fit(**settings)
"""

KERAS = """
import keras, numpy, tensorflow as tf
model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse")
data = tf.data.Dataset.from_tensor_slices((numpy.ones((10, 8)), numpy.ones(10))).batch(2)
"""


def printed(oomcast, python, code):
    oomcast.env |= {"OOMCAST_DEBUG_HOOK": "1", "CUDA_VISIBLE_DEVICES": ""}
    done = oomcast("run", "--", python, "-c", START + code)
    assert done.returncode == 0, done.stderr
    assert oomcast.json("report")["notices"] == [], done.stderr
    return done.stdout.splitlines()


def test_lightning(oomcast, torch_python):
    expected = ["6", "None", "10", "15", "7", "14", "None"]
    assert printed(oomcast, torch_python, LIGHTNING) == expected


@pytest.mark.parametrize(
    ("fits", "expected"),
    [
        (["data, epochs=5, initial_epoch=2", "data, epochs=2"], ["15", "None"]),
        (["data.filter(lambda *_: True), epochs=3"], ["15"]),
    ],
    ids=["resumed and then repeated", "of unknown length"],
)
def test_keras(oomcast, tf_python, fits, expected):
    code = KERAS + "".join(f"model.fit({each}, verbose=0); show()\n" for each in fits)
    assert printed(oomcast, tf_python, code) == expected


def test_the_jobs_own_steps_do_not_inherit_the_trainers_total(oomcast, tf_python):
    code = KERAS + "model.fit(data, epochs=2, verbose=0); import oomcast; oomcast.step(); show()"
    assert printed(oomcast, tf_python, code) == ["None"]
