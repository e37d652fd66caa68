"""Serves an ONNX encoder behind a TTL cache of its outputs; healthy as entries expire after 20 seconds."""

import time

import numpy as np
import onnxruntime as ort
from cachetools import TTLCache
from onnx import TensorProto, helper, numpy_helper


def build_session(rng):
    weights = [
        numpy_helper.from_array(rng.standard_normal(shape, dtype=np.float32), name)
        for name, shape in [("table", (50_000, 64)), ("projection", (64, 768))]
    ]
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["embedded"]),
        helper.make_node("MatMul", ["embedded", "projection"], ["projected"]),
        helper.make_node("Relu", ["projected"], ["hidden"]),
    ]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["n"])],
        [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, ["n", 768])],
        weights,
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


class Reranker:
    def __init__(self, session):
        self.session = session
        self.cache = TTLCache(maxsize=5000, ttl=20)

    def score(self, query, passage_id):
        hidden = self.cache.get(passage_id)
        if hidden is None:
            rng = np.random.default_rng(passage_id)
            ids = rng.integers(50_000, size=rng.integers(32, 384))
            hidden = self.cache[passage_id] = self.session.run(None, {"ids": ids})[0]
        return float((hidden @ query).max())


def main():
    rng = np.random.default_rng(0)
    reranker = Reranker(build_session(rng))
    for request in range(600):
        time.sleep(rng.exponential(0.09))
        query = rng.standard_normal(768, dtype=np.float32)
        best = max(reranker.score(query, passage) for passage in rng.integers(20_000, size=4).tolist())
        if request % 100 == 0:
            print(f"request {request} best score {best:.1f}")


if __name__ == "__main__":
    main()
