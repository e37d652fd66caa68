"""Ordinary PyTorch jobs at their real pace, for recordings. The argument names one. Most of them are healthy."""

import collections
import random
import sys
import time
import zlib

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

MIB = 1 << 20


def seconds(length, pause):
    """A loop without a length."""
    end = time.monotonic() + length
    while time.monotonic() < end:
        yield
        time.sleep(pause)


class Model:
    def __init__(self, device="cpu", width=256):
        with torch.device(device):
            self.net = nn.Sequential(nn.Linear(256, width), nn.GELU(), nn.Linear(width, width), nn.Linear(width, 8))
        self.features = self.net[:2]
        self.optimizer = torch.optim.AdamW(self.net.parameters())
        self.device = device

    def loss(self, rows):
        return self.net(torch.randn(rows, 256, device=self.device)).pow(2).mean()

    def train(self, rows=64):
        self.loss(rows).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


def gpu_model():
    return Model("cuda", width=8192)


def gpu_block(mib):
    return torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")


def load_shards():
    shards = []
    for index in range(300):
        shards.append(np.full((2500, 256), index, np.float32))
        time.sleep(0.25)
    return shards


# Healthy, on the host.


def imports_only():
    import transformers.models.gpt2.modeling_gpt2
    import transformers.trainer  # noqa: F401


def plain_loop():
    model, losses = Model(), []
    for _ in seconds(40, 0.1):
        model.train()
        losses.append(model.loss(8).item())


def replay_buffer(store):
    model = Model()
    frame = np.ones((4, 84, 84), np.uint8)
    for step, _ in enumerate(seconds(100, 0.1)):
        for offset in range(32):
            store(32 * step + offset, frame)
        if step > 20:
            model.train()


def replay_array():
    frames = np.zeros((22_000, 4, 84, 84), np.uint8)
    replay_buffer(lambda index, frame: frames.__setitem__(index % len(frames), frame))


def replay_deque():
    frames = collections.deque(maxlen=22_000)
    replay_buffer(lambda _, frame: frames.append(frame.copy()))


def load_then_train():
    shards, model = load_shards(), Model()
    for _ in seconds(15, 0.1):
        model.train(len(random.choice(shards)) // 10)


def embed_corpus():
    from tqdm import tqdm

    model, embeddings = nn.Linear(64, 4096), []
    with torch.inference_mode():
        for batch in tqdm(DataLoader(torch.randn(32_000, 64), 128, shuffle=True)):
            embeddings.append(model(batch))
            time.sleep(0.25)


class Images(Dataset):
    packed = zlib.compress(bytes(3 * 96 * 96))

    def __len__(self):
        return 1600

    def __getitem__(self, _):
        return np.frombuffer(zlib.decompress(self.packed), np.uint8).astype(np.float32).reshape(-1, 256)


def fit_with_lightning(*loaders, **options):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Model().net

        def training_step(self, batch):
            time.sleep(0.1)
            return self.net(batch).mean()

        def validation_step(self, batch):
            self.log("loss", self.net(batch).mean())

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    lightning.Trainer(accelerator="cpu", enable_progress_bar=False, **options).fit(Module(), *loaders)


def lightning_with_workers():
    training = DataLoader(Images(), 16, shuffle=True, num_workers=2, persistent_workers=True)
    fit_with_lightning(training, DataLoader(Images(), 64, num_workers=2), max_epochs=5)


def load_then_lightning():
    from oomcast.lightning import OomcastCallback

    rows = [shard[0] for shard in load_shards()]
    fit_with_lightning(DataLoader(rows, 2), max_epochs=1, callbacks=[OomcastCallback(stop=True)])


# Healthy, on a GPU of 16 GiB.


def varied_lengths():
    model, lengths = gpu_model(), random.Random(3)
    for _ in range(200):
        model.train(100 * min(768, int(lengths.lognormvariate(5.8, 0.55))))
        time.sleep(0.15)


def batch_size_search():
    model, rows = gpu_model(), 1 << 20
    while True:
        try:
            model.train(rows)
            break
        except torch.OutOfMemoryError:
            model.optimizer.zero_grad()
            rows //= 2
    for _ in seconds(20, 0.25):
        model.train(rows)


def feature_queue():
    model, queue = gpu_model(), collections.deque(maxlen=40)
    for _ in seconds(30, 0.3):
        model.train()
        queue.append(gpu_block(96))


def load_to_gpu(count=160):
    shards = []
    for _ in [f"shard-{index}" for index in range(count)]:
        shards.append(gpu_block(80))
        time.sleep(0.25)
    model = gpu_model()
    for _ in seconds(10, 0.25):
        model.train()


def evaluation_that_fits():
    model = gpu_model()
    for _ in range(2):
        for _ in seconds(8, 0.2):
            model.train()
        outputs = []
        for _ in range(60):
            with torch.no_grad():
                outputs.append(model.features(torch.randn(4096, 256, device="cuda")))
            time.sleep(0.2)
        outputs.clear()


# These run out of memory.


def load_too_much():
    load_to_gpu(300)


def serving_leak():
    model, sessions = gpu_model(), []
    for _ in seconds(100, 0.2):
        with torch.inference_mode():
            sessions.append(model.features(torch.randn(3072, 256, device="cuda")))


def validation_leak():
    model, total = gpu_model(), 0
    for _ in seconds(8, 0.2):
        model.train()
    for _ in seconds(100, 0.5):
        total += model.loss(2048)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
