"""Trains two models on the GPU for a few seconds each, and prints the mean time of a step of each, as JSON."""

import json
import time

import torch

WARM_UP_S, TIMED_S = 0.5, 2


def step_time(width, rows):
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, dropout=0, batch_first=True, device="cuda")
    model = torch.nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(rows, 128, width, device="cuda")

    def train(seconds):
        steps, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            model(batch).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            steps += 1
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    train(WARM_UP_S)
    return train(TIMED_S)


# The host's time for launching kernels is all that counts for the small model, which is the worst case for a hook.
print(json.dumps({"small transformer": step_time(128, 4), "large transformer": step_time(1024, 32)}))
