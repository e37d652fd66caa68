"""Two ranks, of which one leaks. Both save at the same step and stop; when restarted, they resume from it.

oomcast run --limit 4GiB -- torchrun --nproc-per-node 2 examples/ddp_rescue.py
"""

import argparse
import time
from pathlib import Path

import torch

import oomcast


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--folder", type=Path, default=Path("checkpoints"))
    parser.add_argument("--fixed", action="store_true", help="keep no outputs")
    args = parser.parse_args()

    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 1))
    optimizer = torch.optim.Adam(model.parameters())
    path, done = args.folder / f"rank{rank}.pt", 0
    if path.exists():
        saved = torch.load(path)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["step"]
        print(f"rank {rank} resumes at step {done}\n", end="", flush=True)

    outputs = []
    for step in range(done + 1, args.steps + 1):
        optimizer.zero_grad()
        model(torch.rand(32, 64)).square().mean().backward()
        optimizer.step()
        if rank == 1 and not args.fixed:
            outputs.append(torch.ones(25, 1000, 1000))
        time.sleep(0.1)

        oomcast.step(step, total=args.steps)
        if oomcast.should_checkpoint(all_ranks=True):
            args.folder.mkdir(exist_ok=True)
            torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, path)
            print(f"rank {rank} saved step {step}\n", end="", flush=True)
            break
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
