"""The built-in network on one thread, in oomcast and in ONNX Runtime.

The ONNX graph is arranged for speed: the three ConvLSTMs are one grouped convolution, and the inputs of all frames are
convolved at once. Both sides must give the same outputs. They take turns, and each figure is the best of the rounds.
"""

import argparse
import collections
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

SCALES, FRAMES, POINTS, CHANNELS, CONTEXT = 3, 10, 6, 16, 32
WINDOW_SIZE = SCALES * FRAMES * POINTS * CHANNELS
FORECASTS_PER_ROUND = 2048


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def many(self, count: int, kind: str, *inputs: Any, **attributes: Any) -> list[str]:
        """An input is the name of a node's output, or a constant."""
        names = []
        for each in inputs:
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(numpy.array(each), f"c{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        outputs = [f"n{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def __call__(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.many(1, kind, *inputs, **attributes)[0]


def conv_lstms(graph: Graph, weights: dict[str, Any], batch: int) -> str:
    bias = numpy.concatenate([weights[f"gates.{i}.bias"] for i in range(SCALES)])
    width = len(bias) // SCALES // 4
    kernel = numpy.concatenate([weights[f"gates.{i}.weight"].reshape(3, -1, 4 * width).T for i in range(SCALES)])
    kernel = kernel[:, :, None, :]
    convolution = {"group": SCALES, "pads": [0, 1, 0, 1]}
    frames = graph.many(
        FRAMES, "Split", graph("Conv", "windows", kernel[:, :CHANNELS], bias, **convolution), axis=2, num_outputs=FRAMES
    )
    hidden = memory = ""
    for sums in frames:
        if hidden:
            before = graph("Reshape", hidden, [batch, SCALES * width, 1, POINTS])
            sums = graph("Add", sums, graph("Conv", before, kernel[:, CHANNELS:], **convolution))
        gates = graph("Reshape", sums, [batch, SCALES, 4 * width, POINTS])
        into, forget, candidate, out = graph.many(4, "Split", gates, axis=2, num_outputs=4)
        gain = graph("Mul", graph("Sigmoid", into), graph("Tanh", candidate))
        memory = graph("Add", graph("Mul", graph("Sigmoid", forget), memory), gain) if memory else gain
        hidden = graph("Mul", graph("Sigmoid", out), graph("Tanh", memory))
    return graph("Reshape", graph("Transpose", hidden, perm=[0, 1, 3, 2]), [batch, -1])


def session_for(weights: dict[str, Any], batch: int) -> Any:
    graph = Graph()
    values = graph("Concat", conv_lstms(graph, weights, batch), "context", axis=1)
    for i in range(3):
        values = graph(
            "Gemm", graph("Relu", values) if i else values, weights[f"dense.{i}.weight"], weights[f"dense.{i}.bias"]
        )
    inputs = [
        helper.make_tensor_value_info("windows", TensorProto.FLOAT, [batch, SCALES * CHANNELS, FRAMES, POINTS]),
        helper.make_tensor_value_info("context", TensorProto.FLOAT, [batch, CONTEXT]),
    ]
    output = helper.make_tensor_value_info(values, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "oomcast", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 18)],
        ir_version=9,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def best_seconds(args: argparse.Namespace, batch: int, folder: Path) -> dict[str, float]:
    inputs = numpy.random.default_rng(1).normal(0, 0.5, (batch, WINDOW_SIZE + CONTEXT)).astype(numpy.float32)
    inputs.tofile(folder / "inputs")
    windows = inputs[:, :WINDOW_SIZE].reshape(batch, SCALES, FRAMES, POINTS, CHANNELS).transpose(0, 1, 4, 2, 3)
    session = session_for(load_file(args.model), batch)
    feed = {"windows": windows.reshape(batch, -1, FRAMES, POINTS).copy(), "context": inputs[:, WINDOW_SIZE:].copy()}
    (theirs,) = session.run(None, feed)

    repeats = FORECASTS_PER_ROUND // batch
    times = collections.defaultdict(list)
    for _ in range(args.rounds):
        start = time.perf_counter()
        for _ in range(repeats):
            session.run(None, feed)
        times["ONNX Runtime"].append((time.perf_counter() - start) / FORECASTS_PER_ROUND)
        command = [args.loop, folder / "inputs", folder / "outputs", str(repeats)]
        for line in subprocess.check_output(command, text=True).splitlines():
            name, seconds = line.split("\t")
            times[name].append(float(seconds))
    ours = numpy.fromfile(folder / "outputs", numpy.float32).reshape(-1, *theirs.shape)
    numpy.testing.assert_allclose(ours, numpy.broadcast_to(theirs, ours.shape), atol=1e-3)
    return {name: min(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loop", type=Path, default=Path("build/bin/forecast_loop"))
    parser.add_argument("--model", type=Path, default=Path("src/forecast/model/default.safetensors"))
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        single, batched = (best_seconds(args, batch, Path(folder)) for batch in (1, 256))
    print(f"{'':<20}{'batch of 1':>12}{'batch of 256':>20}")
    for name, seconds in single.items():
        print(f"{name:<20}{1e6 * seconds:>9.1f} us{1 / batched[name]:>11,.0f} a second")


if __name__ == "__main__":
    main()
