"""`make gpu-check`: the hook on a real GPU. OOMCAST_TORCH_PYTHON and OOMCAST_TF_PYTHON name Pythons for it."""

import json

import pytest
from harness import MIB, source_line, warnings


def watch(oomcast, python, code):
    (oomcast.folder / "job.py").write_text(code)
    process = oomcast.start("run", "--json", "report.json", "--", python, "job.py")
    output, said = process.communicate(timeout=300)
    report = json.loads((oomcast.folder / "report.json").read_text())
    assert report["notices"] == []
    return report, output, said


def first_gpu(report):
    return next(each for each in report["resources"] if each["kind"] == "gpu" and not each["part_of"])


def test_pytorch_from_the_warning_to_the_error(oomcast, torch_python):
    code = """
import time, torch
torch.cuda.set_per_process_memory_fraction(0.5)
print(torch.cuda.get_device_properties(0).total_memory // 2)
optimizer, kept = torch.optim.SGD([torch.ones(1, device="cuda", requires_grad=True)]), []
while True:
    kept.append(torch.ones(50 << 20, device="cuda"))
    optimizer.step()
    time.sleep(0.2)
"""
    report, output, said = watch(oomcast, torch_python, code)
    gpu, top = first_gpu(report), report["findings"][0]
    assert gpu["labels"]["framework"] == "pytorch"
    assert gpu["limit_bytes"] == pytest.approx(int(output), rel=0.02)
    assert warnings(report)[0]["step"] <= 10
    assert warnings(report)[0]["growth_bytes_per_step"] == pytest.approx(200 * MIB, rel=0.02)
    assert (top["cause"], "kept.append" in source_line(top)) == ("gpu-retention", True)
    assert [event["kind"] for event in report["events"]] == ["gpu-oom"]
    assert "Allocated memory" in report["events"][0]["memory_summary"]
    assert "OutOfMemoryError: CUDA out of memory" in said


def test_pytorchs_cache_is_no_leak_and_importing_it_makes_no_context(oomcast, torch_python):
    code = """
import time, oomcast, torch
oomcast.step(), time.sleep(2), oomcast.step()
print(torch.cuda.is_initialized())
for step in range(1, 100):
    torch.ones(step << 22, device="cuda"), oomcast.step(), time.sleep(0.2)
"""
    report, output, _ = watch(oomcast, torch_python, code)
    assert (output, first_gpu(report)["verdict"], warnings(report)) == ("False\n", "stable", [])


@pytest.mark.parametrize(
    ("framework", "tensor"),
    [("tensorflow", "tensorflow.random.uniform([50 << 20])"), ("jax", "jax.numpy.ones(50 << 20).block_until_ready()")],
)
def test_a_leak_inside_the_pool(oomcast, tf_python, framework, tensor):
    code = f"""
import time, oomcast, {framework}
kept = []
for _ in range(20):
    with oomcast.phase("validation"):
        kept.append({tensor})
    oomcast.step(), time.sleep(0.3)
"""
    report, _, _ = watch(oomcast, tf_python, code)
    gpu, top = first_gpu(report), report["findings"][0]
    assert (top["cause"], top["framework"], top["phase"]) == ("gpu-retention", framework, "validation")
    assert gpu["growth_bytes_per_step"] == pytest.approx(200 * MIB, rel=0.3)
    assert gpu["limit_bytes"] > 2 * gpu["used_bytes"]
