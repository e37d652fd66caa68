"""Real PyTorch and real decord, in the Python that OOMCAST_TORCH_PYTHON names."""

import os
import subprocess
from pathlib import Path

import pytest

PYTHON = os.environ.get("OOMCAST_TORCH_PYTHON")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

pytestmark = pytest.mark.skipif(not PYTHON, reason="OOMCAST_TORCH_PYTHON names no Python with torch and decord")


def source_line(finding):
    return Path(finding["file"]).read_text().splitlines()[finding["line"] - 1]


def test_decords_audio_leak_in_dataloader_workers(oomcast, tmp_path):
    sources = ["-f", "lavfi", "-i", "testsrc=size=320x240:duration=10", "-f", "lavfi", "-i", "sine=duration=10"]
    subprocess.run(["ffmpeg", "-loglevel", "error", *sources, "-ac", "2", tmp_path / "clip.mp4"], check=True)
    report, _ = oomcast.watched([PYTHON, EXAMPLES / "decord_loader.py", "clip.mp4", "--seconds", "35"])
    top = report["findings"][0]
    assert (top["cause"], top["library"], top["advice_ids"][0]) == ("native-leak", "libdecord.so", "decord-audio")
    assert "AudioReader" in source_line(top)
    # Four clips a second, each 10 s of two channels of floats.
    assert top["bytes_per_s"] == pytest.approx(4 * 10 * 44100 * 2 * 4, rel=0.2)


def test_a_loss_that_is_summed_without_item(oomcast, tmp_path):
    (tmp_path / "job.py").write_text("""
import time, torch
model, total = torch.nn.Sequential(torch.nn.Linear(64, 2048), torch.nn.Tanh()), 0
for _ in range(400):
    total += model(torch.rand(64, 64)).mean()
    time.sleep(0.05)
""")
    top = oomcast.watched([PYTHON, "job.py"])[0]["findings"][0]
    assert (top["cause"], top["advice_ids"]) == ("python-retention", ["autograd-graph"])
    assert "total +=" in source_line(top)
