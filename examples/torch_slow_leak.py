"""A real PyTorch job with DataLoader workers, validation and checkpoints, and a slow leak: it keeps each step's logits.

    oomcast run --limit 2GiB -- python examples/torch_slow_leak.py --minutes 40
    oomcast run --limit 2GiB -- python examples/torch_slow_leak.py --minutes 40 --fixed

The workers are forked again for each epoch, so usage is a sawtooth that hides the leak.
"""

import argparse
import io
import time

import torch
from torch.utils.data import DataLoader, Dataset

FEATURES, CLASSES, BATCH = 256, 1000, 32
STEPS_PER_SECOND = 5


class Captions(Dataset[tuple[torch.Tensor, int]]):
    """Python objects, so that the workers' reference counting un-shares pages, as in most real data sets."""

    def __init__(self, size: int) -> None:
        self.captions = [f"picture {index} ".ljust(2000, ".") for index in range(size)]

    def __len__(self) -> int:
        return len(self.captions)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return torch.randn(FEATURES), (index + len(self.captions[index])) % CLASSES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=40)
    parser.add_argument("--fixed", action="store_true", help="do not keep the logits")
    args = parser.parse_args()

    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.Linear(FEATURES, 256), torch.nn.ReLU(), torch.nn.Linear(256, CLASSES))
    optimizer = torch.optim.Adam(model.parameters())
    training = DataLoader(Captions(12_000), batch_size=BATCH, shuffle=True, num_workers=3)
    validation = DataLoader(Captions(2_000), batch_size=4 * BATCH, num_workers=2)
    history: list[torch.Tensor] = []

    start = time.monotonic()
    step = 0
    while time.monotonic() - start < 60 * args.minutes:
        for inputs, labels in training:
            logits = model(inputs)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, labels).backward()
            optimizer.step()
            if not args.fixed:
                history.append(logits.detach())
            step += 1
            time.sleep(max(0.0, start + step / STEPS_PER_SECOND - time.monotonic()))
        with torch.no_grad():
            right = sum(int((model(inputs).argmax(1) == labels).sum()) for inputs, labels in validation)
        torch.save(model.state_dict(), io.BytesIO())
        print(f"step {step}: {right} right", flush=True)


if __name__ == "__main__":
    main()
