"""oomcast's network and loss in PyTorch, written from docs/model.md with the framework's own convolution and autograd.

Given a model and what `network_trial` printed for it, this prints the largest differences for each set of kernels.
"""

import json
import sys

import torch
from safetensors.torch import load_file
from torch.nn import functional

QUANTILES = torch.tensor([0.1, 0.5, 0.9])


def conv_lstm(window, weight, bias):
    """`window` is (examples, 60 points, channels)."""
    hidden = memory = torch.zeros(len(window), len(bias) // 4, 6)
    kernel = weight.view(3, -1, len(bias)).permute(2, 1, 0)
    for frame in window.transpose(1, 2).split(6, dim=2):
        into, forget, candidate, out = functional.conv1d(torch.cat([frame, hidden], 1), kernel, bias, padding=1).chunk(
            4, 1
        )
        memory = forget.sigmoid() * memory + into.sigmoid() * candidate.tanh()
        hidden = out.sigmoid() * memory.tanh()
    return hidden.transpose(1, 2).flatten(1)


def forward(weights, windows, context):
    windows = windows.view(len(context), 3, 60, 16)
    states = [conv_lstm(windows[:, i], weights[f"gates.{i}.weight"], weights[f"gates.{i}.bias"]) for i in range(3)]
    values = torch.cat([*states, context], 1)
    for i in range(3):
        values = (values.relu() if i else values) @ weights[f"dense.{i}.weight"] + weights[f"dense.{i}.bias"]
    return values


def pinball(said, truth):
    error = truth.unsqueeze(-1) - said
    return torch.maximum(QUANTILES * error, (QUANTILES - 1) * error).sum(-1)


def losses(outputs, trial):
    runs_out, time_left, age = trial["exhaustion"].T
    paths, truth = outputs[:, 18:].reshape(-1, 3, 30, 3), trial["paths"].view(-1, 3, 30)
    known = torch.arange(30) < trial["known"].view(-1, 3, 1)
    bends = (paths[..., 1] - truth).diff(n=2).abs() * known[..., 2:]
    return (
        functional.binary_cross_entropy_with_logits(outputs[:, 0], runs_out, reduction="none")
        + runs_out * (2 * pinball(outputs[:, 1:4], time_left) + 0.1 * (outputs[:, 4] - age).abs())
        + ((pinball(paths, truth) * known).sum((1, 2)) + 0.3 * bends.sum((1, 2))) / 90
    )


def main():
    torch.set_default_dtype(torch.float64)
    model, trial = ({name: each.double() for name, each in load_file(path).items()} for path in sys.argv[1:])
    weights = {name: each.requires_grad_() for name, each in model.items() if not name.startswith("calibration")}
    outputs = forward(weights, trial["windows"], trial["context"])
    loss = losses(outputs, trial)
    loss.sum().backward()
    ours = {"outputs": outputs.detach(), "losses": loss.detach()} | {name: each.grad for name, each in weights.items()}
    differences = {
        name: (theirs.flatten() - ours[name.partition("/")[2]].flatten()).abs().max().item()
        for name, theirs in trial.items()
        if "/" in name
    }
    sizes = {name: each.abs().max().item() for name, each in ours.items()}
    print(json.dumps({"differences": differences, "sizes": sizes, "leaks": trial["exhaustion"][:, 0].mean().item()}))


if __name__ == "__main__":
    main()
