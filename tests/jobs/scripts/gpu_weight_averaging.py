"""Trains an MLP and evaluates the mean of its latest snapshots; healthy as only the last 16 snapshots are kept."""

import copy
import time
from collections import deque

import torch
import torch.nn.functional as F
from torch import nn


def next_batch():
    time.sleep(0.1)
    return torch.randn(256, 512).cuda(), torch.randint(100, (256,)).cuda()


@torch.no_grad()
def evaluate_average(model, snapshots):
    averaged = copy.deepcopy(model).eval()
    averaged.load_state_dict({name: sum(s[name] for s in snapshots) / len(snapshots) for name in snapshots[0]})
    x, y = next_batch()
    return F.cross_entropy(averaged(x), y).item()


def main():
    with torch.device("cuda"):
        hidden = [nn.Sequential(nn.Linear(4096, 4096), nn.ReLU()) for _ in range(6)]
        model = nn.Sequential(nn.Linear(512, 4096), *hidden, nn.Linear(4096, 100))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    snapshots = deque(maxlen=16)
    for step in range(1, 501):
        x, y = next_batch()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 15 == 0:
            snapshots.append({name: value.clone() for name, value in model.state_dict().items()})
        if step % 100 == 0:
            print(f"step {step} averaged loss {evaluate_average(model, snapshots):.3f}")


if __name__ == "__main__":
    main()
