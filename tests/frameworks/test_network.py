import json
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILT_IN = HERE.parent.parent / "src" / "forecast" / "model" / "default.safetensors"


@pytest.mark.parametrize("widths", [None, ["--hidden", 32, "--dense", 48]])
def test_outputs_losses_and_gradients_match_pytorch(oomcast, build_dir, torch_python, tmp_path, widths):
    model, trial = tmp_path / "model.safetensors" if widths else BUILT_IN, tmp_path / "trial.safetensors"
    if widths:
        assert oomcast("model", "train", "--steps", 5, "--output", model, *widths).returncode == 0
    trial.write_bytes(subprocess.check_output([build_dir / "bin" / "network_trial", model]))
    result = json.loads(subprocess.check_output([torch_python, HERE / "torch_network.py", model, trial]))
    print(max(result["differences"].values()))

    assert 0 < result["leaks"] < 1
    assert len(result["sizes"]) == 14
    assert min(result["sizes"].values()) > 1e-2
    assert {f"portable/{name}" for name in result["sizes"]} <= result["differences"].keys()
    assert {name: each for name, each in result["differences"].items() if not each < 1e-4} == {}
