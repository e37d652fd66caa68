"""The jobs of probe_overhead.py. Each does one round of fixed work for every line that it reads, and answers it."""

import collections
import ctypes
import json
import random
import sys
from collections.abc import Callable
from pathlib import Path


def training(_: Path) -> Callable[[], object]:
    """A small convolutional network, fed by two DataLoader workers."""
    import torch

    class Pictures:
        def __len__(self) -> int:
            return (1 if "--short" in sys.argv else 16) * 32

        def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
            return torch.rand(3, 40, 40)[:, index % 8 :, index % 5 :][:, :32, :32].flip(1) * 2 - 1, index % 10

    nn = torch.nn
    torch.set_num_threads(1)
    layers = [each for a, b in ((3, 16), (16, 32)) for each in (nn.Conv2d(a, b, 3, 1, 1), nn.ReLU(), nn.MaxPool2d(2))]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 8 * 8, 10))
    optimizer = torch.optim.AdamW(model.parameters())
    loader = torch.utils.data.DataLoader(Pictures(), batch_size=32, num_workers=2, persistent_workers=True)

    def epoch() -> None:
        for pictures, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(pictures), labels).backward()
            optimizer.step()

    return epoch


def python_objects(_: Path) -> Callable[[], object]:
    """Parses, tokenises and rewrites JSON records."""
    chance = random.Random(0)
    vocabulary = [f"{chance.getrandbits(28):x}" for _ in range(5000)]
    records = [
        json.dumps({"id": n, "caption": " ".join(chance.choices(vocabulary, k=80)), "box": [chance.random()] * 4})
        for n in range(4000)
    ]

    def rewrite(line: str) -> str:
        record = json.loads(line)
        return json.dumps(record | {"counts": collections.Counter(record["caption"].title().split())})

    return lambda: "\n".join(map(rewrite, records))


def python_objects_sampled(build: Path) -> Callable[[], object]:
    """The same, with the probe told for good what the watcher tells it during a burst of object sampling."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        if "memfd:oomcast-probe" in line:
            ctypes.c_int64.from_address(int(line.split("-")[0], 16) + 8).value = 1 << 62
    # The probe looks at that when Python maps a new arena.
    list(map(str, range(200_000)))
    return python_objects(build)


def native_loop(build: Path, steps: int, checked: int) -> Callable[[], object]:
    library = ctypes.CDLL(str(build / "bench" / "libmalloc_loop.so"))
    return lambda: library.replace_messages(ctypes.c_long(steps), checked)


JOBS: dict[str, Callable[[Path], Callable[[], object]]] = {
    "training": training,
    "python": python_objects,
    "python-burst": python_objects_sampled,
    "malloc-loop": lambda build: native_loop(build, 1_500_000, 32),
    "malloc-alone": lambda build: native_loop(build, 5_000_000, 0),
}

if __name__ == "__main__":
    one_round = JOBS[sys.argv[1]](Path(sys.argv[2]))
    for _ in sys.stdin:
        one_round()
        print("done", flush=True)
