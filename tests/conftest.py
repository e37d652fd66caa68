from pathlib import Path

import pytest
from harness import Oomcast


def pytest_addoption(parser):
    parser.addoption("--build-dir", type=Path, default=Path("build-test"), help="the CMake build to test")


@pytest.fixture
def build_dir(request):
    return request.config.getoption("--build-dir").resolve()


@pytest.fixture
def oomcast(build_dir, tmp_path):
    with Oomcast(build_dir / "bin" / "oomcast", tmp_path) as harness:
        yield harness
