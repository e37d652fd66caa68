"""Serves requests with per-customer adapters loaded on demand; healthy as the least recently used are evicted."""

import random
import time
from collections import OrderedDict

import torch
from torch import nn


class AdapterStore:
    def __init__(self, capacity):
        self.capacity = capacity
        self.loaded = OrderedDict()

    def get(self, customer):
        if customer not in self.loaded:
            if len(self.loaded) >= self.capacity:
                self.loaded.popitem(last=False)
            time.sleep(0.25)  # download the weights
            self.loaded[customer] = nn.Sequential(
                nn.Linear(2048, 8192, device="cuda"), nn.GELU(), nn.Linear(8192, 2048, device="cuda")
            ).eval()
        self.loaded.move_to_end(customer)
        return self.loaded[customer]


@torch.inference_mode()
def serve(backbone, store, requests):
    for _ in range(requests):
        adapter = store.get(int(random.expovariate(1 / 35)))
        tokens = torch.randint(50000, (random.randint(1, 16), random.randint(32, 512))).cuda()
        hidden = backbone(tokens)
        (hidden + adapter(hidden)).mean(1).cpu()
        time.sleep(0.08)  # GPU time and the reply


def main():
    random.seed(1)
    with torch.device("cuda"):
        blocks = [
            nn.Sequential(nn.LayerNorm(2048), nn.Linear(2048, 8192), nn.GELU(), nn.Linear(8192, 2048)) for _ in range(8)
        ]
        backbone = nn.Sequential(nn.Embedding(50000, 2048), *blocks).eval()
    serve(backbone, AdapterStore(capacity=56), requests=340)
    print(f"peak reserved {torch.cuda.max_memory_reserved() >> 20} MiB")


if __name__ == "__main__":
    main()
