"""`make gpu-check`: what only a real NVIDIA GPU can show. They need an idle one, and fail without."""

import json
import shutil
import subprocess

import pytest
from harness import MIB, job, warnings


def smi(*fields):
    """The first GPU, as nvidia-smi sees it."""
    assert shutil.which("nvidia-smi"), "these tests need an NVIDIA GPU and its driver"
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0].split(", ")


@pytest.fixture(autouse=True)
def first_gpu_only(oomcast):
    oomcast.env["CUDA_VISIBLE_DEVICES"] = smi("uuid")[0]


def the_gpu(report):
    (gpu,) = [each for each in report["resources"] if each["kind"] == "gpu" and not each["part_of"]]
    return gpu


def test_figures_agree_with_nvidia_smi(oomcast):
    before = int(smi("memory.used")[0])
    process = oomcast.start("run", "--json", "report.json", "--", *job("cuda", 1024, 0, 15))
    assert process.stdout.readline() == "ready\n"
    name, uuid, used, free, temperature = smi("name", "uuid", "memory.used", "memory.free", "temperature.gpu")
    assert f"GPUs: 1 x {name}" in oomcast.complete(process).stderr

    report = json.loads((oomcast.folder / "report.json").read_text())
    gpu = the_gpu(report)
    gauges = {gauge["name"]: gauge["peak"] for gauge in report["gauges"] if gauge["resource"] == gpu["name"]}
    assert gpu["labels"]["uuid"] == uuid
    assert gpu["peak_bytes"] / MIB == pytest.approx(int(used) - before, abs=64)
    assert (gpu["limit_bytes"] - gpu["used_bytes"]) / MIB == pytest.approx(int(free), abs=64)
    assert gauges["device_used_bytes"] / MIB == pytest.approx(int(used), abs=64)
    assert gauges["temperature_c"] == pytest.approx(int(temperature), abs=10)
    assert (gpu["verdict"], warnings(report), report["events"]) == ("stable", [], [])


def test_a_real_leak_is_warned_about_before_the_card_is_full(oomcast):
    # The card is full in about 100 s. The driver allocates in pages of 2 MiB.
    rate = int(smi("memory.free")[0]) // 200 * 2
    process = oomcast.start("run", "--json", "report.json", "--", *job("cuda", 2, rate, 150))
    _, said = process.communicate(timeout=200)
    assert "cuMemAlloc_v2 failed with CUDA error 2" in said

    report = json.loads((oomcast.folder / "report.json").read_text())
    first = warnings(report)[0]
    lead = report["run"]["duration_s"] - first["t_s"]
    assert the_gpu(report)["verdict"] == "leak"
    assert first["growth_bytes_per_s"] / MIB == pytest.approx(rate, rel=0.1)
    assert lead > 20
    assert first["eta_s"] == pytest.approx(lead, rel=0.2)


def test_analyze_reads_what_nvidia_smi_writes(oomcast):
    query = "--query-gpu=timestamp,index,name,memory.used,memory.total"
    oomcast.shell(f"timeout -s INT 5 nvidia-smi {query} --format=csv -lms 200 >gpu.csv")
    gpu = oomcast.json("analyze", "gpu.csv")["resources"][0]
    assert gpu["points"] >= 10
    assert gpu["limit_bytes"] == int(smi("memory.total")[0]) * MIB
