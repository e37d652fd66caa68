"""The tutorial's leak, in real decord."""

import subprocess

import pytest
from harness import EXAMPLES, source_line


def test_decords_audio_leak_in_dataloader_workers(oomcast, torch_python, tmp_path):
    sources = ["-f", "lavfi", "-i", "testsrc=size=320x240:duration=10", "-f", "lavfi", "-i", "sine=duration=10"]
    subprocess.run(["ffmpeg", "-loglevel", "error", *sources, "-ac", "2", tmp_path / "clip.mp4"], check=True)
    report, _ = oomcast.watched([torch_python, EXAMPLES / "decord_loader.py", "clip.mp4", "--seconds", "35"])
    top = report["findings"][0]
    assert (top["cause"], top["library"], top["advice_ids"][0]) == ("native-leak", "libdecord.so", "decord-audio")
    assert "AudioReader" in source_line(top)
    # Four clips a second, each 10 s of two channels of floats.
    assert top["bytes_per_s"] == pytest.approx(4 * 10 * 44100 * 2 * 4, rel=0.2)
