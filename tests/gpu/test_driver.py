"""The driver's figures, for a job with no framework."""

import json

import pytest
from harness import MIB, job, warnings


def test_figures_agree_with_nvidia_smi(gpu):
    before = int(gpu.smi("memory.used")[0])
    gpu.oomcast.configure('[gpu]\ninterval = "200ms"\n')
    process = gpu.start(job("cuda", 1024, 0, 4))
    assert process.stdout.readline() == "ready\n"
    name, uuid, used, free, temperature = gpu.smi("name", "uuid", "memory.used", "memory.free", "temperature.gpu")
    run = gpu.finish(process)
    assert run.gpu["labels"]["model"] == name
    assert run.gpu["labels"]["uuid"] == uuid
    headroom = run.gpu["limit_bytes"] - run.gpu["used_bytes"]
    gpu.compare("the job's MiB", run.gpu["peak_bytes"] / MIB, int(used) - before, "nvidia-smi", abs=64)
    gpu.compare("free MiB", headroom / MIB, int(free), "nvidia-smi", abs=64)
    gpu.compare("used MiB", run.gauges()["device_used_bytes"] / MIB, int(used), "nvidia-smi", abs=64)
    gpu.compare("degrees", run.gauges()["temperature_c"], int(temperature), "nvidia-smi", abs=10)
    assert (run.gpu["verdict"], warnings(run.report), run.report["events"]) == ("stable", [], [])


@pytest.mark.long
def test_a_leak_is_warned_about_before_the_card_is_full(gpu):
    gpu.oomcast.configure('loading_time = "2s"\n')
    # The card is full in about 20 s. The driver allocates in pages of 2 MiB.
    rate = int(gpu.smi("memory.free")[0]) // 40 * 2
    run = gpu.finish(gpu.start(job("cuda", 2, rate, 60), "--interval", "250ms"))
    assert "cuMemAlloc_v2 failed with CUDA error 2" in run.stderr
    first = run.gpu_warnings()[0]
    assert run.gpu["verdict"] == "leak"
    gpu.compare("growth in MiB/s", first["growth_bytes_per_s"] / MIB, rate, "the job", rel=0.15)
    gpu.compare("seconds to the end", first["t_s"] + first["eta_s"], run.report["run"]["duration_s"], "real", rel=0.2)


def test_analyze_reads_what_nvidia_smi_writes(gpu):
    query = "--query-gpu=timestamp,index,name,memory.used,memory.total"
    gpu.oomcast.shell(f"timeout -s INT 3 nvidia-smi {query} --format=csv -lms 100 >gpu.csv")
    series = gpu.oomcast.json("analyze", "gpu.csv")["resources"][0]
    assert series["points"] >= 8
    assert series["limit_bytes"] == int(gpu.smi("memory.total")[0]) * MIB


def test_doctor_finds_no_error_where_pytorch_works(gpu):
    gpu.needs_real_card("the simulated GPU's libraries are not NVIDIA's")
    done = gpu.oomcast("doctor", "--python", gpu.python, "--timeout", "30s", "--json", "report.json")
    (gpu.oomcast.folder / "output.txt").write_text(done.stdout)
    checks = json.loads((gpu.oomcast.folder / "report.json").read_text())["checks"]
    of_gpu = {each["id"]: each["status"] for each in checks if each["id"].startswith(("gpu.", "cuda.", "library."))}
    assert ("error" in of_gpu.values(), of_gpu["gpu.driver"], of_gpu["library.cudnn"]) == (False, "ok", "ok"), of_gpu
