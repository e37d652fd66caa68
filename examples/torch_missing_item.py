"""The most common leak in PyTorch: a running loss without `.item()`. It uses a GPU if there is one.

oomcast run --limit 2GiB -- python examples/torch_missing_item.py
"""

import argparse
import time

import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--fixed", action="store_true", help="add up numbers instead of tensors")
    args = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Sequential(torch.nn.Linear(64, 2048), torch.nn.Tanh()).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    total = 0.0
    start = time.monotonic()
    while time.monotonic() - start < args.seconds:
        optimizer.zero_grad()
        model(torch.rand(64, 64, device=device)).square().mean().backward()
        optimizer.step()

        # No backward pass frees the graph of this loss, so `total` keeps every activation in it.
        held_out_loss = model(torch.rand(128, 64, device=device)).mean()
        total += held_out_loss.item() if args.fixed else held_out_loss
        time.sleep(0.05)


if __name__ == "__main__":
    main()
