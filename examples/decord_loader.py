"""Trains on the frames and the sound of a video clip, read with decord 0.6.0 in DataLoader workers. It leaks.

ffmpeg -f lavfi -i testsrc=size=320x240:duration=10 -f lavfi -i sine=duration=10 -ac 2 clip.mp4
oomcast run --limit 4GiB -- python examples/decord_loader.py clip.mp4
"""

import argparse
import time

import decord
import torch
from torch.utils.data import DataLoader, Dataset

FRAMES, SOUND_SAMPLES, BATCH = 4, 1024, 2
STEPS_PER_SECOND = 2


class Clips(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, path: str, size: int) -> None:
        self.path = path
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        video = decord.VideoReader(self.path, width=32, height=32, num_threads=1)
        frames = torch.from_numpy(video.get_batch(range(FRAMES)).asnumpy())
        audio = decord.AudioReader(self.path, sample_rate=44100, mono=False)
        sound = torch.from_numpy(audio[:SOUND_SAMPLES].asnumpy())
        return torch.cat([frames.flatten() / 255, sound.flatten()]), index % 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--recycle", action="store_true", help="start new workers every 5 s")
    args = parser.parse_args()

    torch.set_num_threads(1)
    model = torch.nn.LazyLinear(2)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    clips = Clips(args.clip, size=5 * STEPS_PER_SECOND * BATCH)
    loader = DataLoader(clips, batch_size=BATCH, num_workers=2, persistent_workers=not args.recycle)

    start = time.monotonic()
    step = 0
    while time.monotonic() - start < args.seconds:
        for inputs, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
            step += 1
            time.sleep(max(0.0, start + step / STEPS_PER_SECOND - time.monotonic()))
    print(f"{step * BATCH} clips in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
