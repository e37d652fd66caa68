"""The fixtures that every test may use. This file is also the GPU kit's conftest.py, so it needs little."""

from pathlib import Path

import pytest
from harness import Oomcast


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, default=Path("build-test"), help="the CMake build to test")
    parser.addoption("--installed-gpu", action="store_true", help="run tests/gpu on this machine's first GPU")


@pytest.fixture
def build_dir(request):
    return request.config.getoption("--build-dir").resolve()


@pytest.fixture
def oomcast(build_dir, tmp_path):
    with Oomcast(build_dir / "bin" / "oomcast", tmp_path) as harness:
        yield harness
