"""The GPU kit, unpacked away from the checkout and run on the simulated GPU."""

import subprocess
import tarfile

import pytest
from fake_gpu import CHECKOUT, CUDA_PYTHON, card, simulate


@pytest.fixture
def run_kit(oomcast, build_dir):
    archive = oomcast.folder / "kit.tar.gz"
    subprocess.run([CHECKOUT / "scripts" / "build-gpu-kit", build_dir, archive], check=True)
    assert archive.stat().st_size < 40_000_000
    subprocess.run(["tar", "xf", archive], cwd=oomcast.folder, check=True)

    def run(*arguments):
        process = oomcast.spawn([CUDA_PYTHON, "oomcast-gpu-kit/run", *arguments])
        stdout, stderr = process.communicate(timeout=900)
        return process.returncode, stdout + stderr

    return run


def results_in(oomcast):
    path = oomcast.folder / "oomcast-gpu-results.tar.gz"
    assert path.stat().st_size < 16_000_000
    with tarfile.open(path) as archive:
        archive.extractall(oomcast.folder, filter="data")
    return oomcast.folder / "oomcast-gpu-results"


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(["--rounds", "1", "-k", "agree_with or cache_in_pieces"], id="in part"),
        pytest.param([], id="whole", marks=pytest.mark.long),
    ],
)
def test_the_kit_passes_and_brings_back_its_results(oomcast, run_kit, arguments):
    simulate(oomcast, [card()])
    status, output = run_kit(*arguments)
    assert status == 0, output
    results = results_in(oomcast)
    summary = (results / "summary.txt").read_text()
    for text in (
        "A SIMULATED GPU",
        "times as long under oomcast",
        " 0 failed",
        " 0 not run",
        "nvidia-smi",
        "PyTorch's",
    ):
        assert text in summary
    (recording,) = results.glob("tests/test_a_cache_in_pieces*/home/runs/*.oomcast")
    assert oomcast.json("report", recording)["events"][0]["cause"] == "fragmentation"


def test_a_failed_test_is_in_the_summary(oomcast, run_kit):
    simulate(oomcast, [card()])
    (oomcast.folder / "oomcast-gpu-kit/tests/gpu/test_broken.py").write_text("def test_broken(): assert 1 == 2")
    assert run_kit("--rounds", "0", "-k", "test_broken")[0] == 1
    assert "FAILED test_broken\n" in (results_in(oomcast) / "summary.txt").read_text()


def test_without_a_gpu_it_says_what_it_needs(oomcast, run_kit):
    oomcast.env["PATH"] = ""
    status, output = run_kit()
    assert (status, "The kit needs" in output, "Traceback" in output) == (1, True, False)
