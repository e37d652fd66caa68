"""Each test here gets a simulated GPU of its own. In the GPU kit, they take turns on the machine's first GPU."""

import sys

import pytest
from fake_gpu import CUDA_PYTHON, card, simulate
from gpu_harness import Gpu


@pytest.fixture
def gpu(request, oomcast, record_property):
    is_installed = request.config.getoption("--installed-gpu")
    if is_installed and request.node.get_closest_marker("simulated"):
        pytest.skip("needs a card that the test can script")
    scenario = None if is_installed else simulate(oomcast, [card()])
    return Gpu(oomcast, sys.executable if is_installed else str(CUDA_PYTHON), scenario, record_property)
