"""`oomcast doctor` on fake library trees and the fake driver, with the real loader."""

import fake_cuda
import fake_gpu
import pytest
from environments import Environment, errors, examine, says
from fake_gpu import GIB, card


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "an env")


@pytest.fixture
def driver(oomcast, build_dir, tmp_path):
    """Two GPUs, under a driver that supports the fake frameworks."""
    gpus = [card(number, capability=[8, 0], utilization=0) for number in range(2)]
    scenario = fake_gpu.install(oomcast, build_dir, gpus, version="560.28.03")
    oomcast.env["LD_LIBRARY_PATH"] += f":{fake_cuda.library(tmp_path / 'driver' / 'libcuda.so.1').parent}"
    return scenario


def shadowed_by(file):
    return [f'export LD_LIBRARY_PATH="{file.parent}:$LD_LIBRARY_PATH"']


def loaded_cudnn(oomcast, environment, module, after):
    """What the framework itself gets, in a shell that has run the lines in `after`. Empty if it fails."""
    job = f"'{environment.python}' -c 'import {module}; print({module}.cudnn_version())'"
    return oomcast.shell("\n".join([*after, job])).stdout.strip()


def test_a_healthy_installation_has_each_library_named(oomcast, environment, driver):
    cudnn = fake_cuda.install_torch(environment)
    checks = examine(oomcast, environment.python)
    assert {checks[name]["status"] for name in checks if name.startswith(("gpu.", "cuda.", "library."))} == {"ok"}
    assert errors(checks) == set()
    assert "CUDA 12.4, cuDNN 9.3.0, NCCL 2.21.5" in checks["cuda.build"]["detail"]
    assert f"9.3.0 at {cudnn}" in checks["library.cudnn"]["detail"]
    assert "(12.4 at " in checks["library.cudart"]["detail"]
    assert "(2.21.5 at " in checks["library.nccl"]["detail"]


@pytest.mark.parametrize("module", ["torch", "tensorflow"])
def test_the_export_line_fixes_a_shadowed_cudnn(oomcast, environment, driver, tmp_path, module):
    getattr(fake_cuda, f"install_{module}")(environment)
    old = fake_cuda.cudnn(tmp_path / "old", 90100)
    assert loaded_cudnn(oomcast, environment, module, shadowed_by(old)) == "90100"
    checks = examine(oomcast, environment.python, after=shadowed_by(old))
    assert errors(checks) == {"library.cudnn"}
    assert f"9.1.0 at {old}, through LD_LIBRARY_PATH) is older" in checks["library.cudnn"]["detail"]

    fixed = shadowed_by(old) + checks["library.cudnn"]["commands"]
    assert loaded_cudnn(oomcast, environment, module, fixed) == "90300"
    assert errors(examine(oomcast, environment.python, after=fixed)) == set()


@pytest.mark.parametrize(
    "build", [{"tag": "RPATH"}, {"preload": "_preload_cuda_deps()"}, {"preload": "_preload_cuda_deps(required=False)"}]
)
def test_an_old_cudnn_on_the_path_that_is_never_picked_is_not_a_fault(oomcast, environment, tmp_path, build):
    cudnn = fake_cuda.install_torch(environment, **build)
    shadow = shadowed_by(fake_cuda.cudnn(tmp_path / "old", 90100))
    assert loaded_cudnn(oomcast, environment, "torch", shadow) == "90300"
    assert says(examine(oomcast, environment.python, after=shadow)["library.cudnn"], "ok", str(cudnn))


def test_what_an_rpath_picks_is_fixed_by_preloading(oomcast, environment, tmp_path):
    fake_cuda.cudnn(fake_cuda.install_torch(environment, tag="RPATH").parent, 90100)
    good = fake_cuda.cudnn(tmp_path / "cuda" / "lib64")
    toolkit = [f"export CUDA_HOME={tmp_path}/cuda"]
    (line,) = examine(oomcast, environment.python, after=toolkit)["library.cudnn"]["commands"]
    assert line.startswith(f"export LD_PRELOAD={good}")
    assert loaded_cudnn(oomcast, environment, "torch", [line]) == "90300"


def test_an_nccl_that_lacks_a_symbol_is_the_cause_of_the_failed_import(oomcast, environment, driver, tmp_path):
    fake_cuda.install_torch(environment)
    shadow = shadowed_by(fake_cuda.nccl(tmp_path / "old", 21403))
    checks = examine(oomcast, environment.python, after=shadow)
    assert errors(checks) == {"python.imports", "library.nccl"}
    assert "lacks ncclCommSplit" in checks["library.nccl"]["detail"]
    assert loaded_cudnn(oomcast, environment, "torch", shadow + checks["library.nccl"]["commands"]) == "90300"


def test_a_missing_library_is_fixed_only_if_there_is_one(oomcast, environment, tmp_path):
    # No machine has a cuDNN 77 of its own.
    fake_cuda.install_torch(environment, cudnn_number=770000).unlink()
    toolkit = [f"export CUDA_HOME={tmp_path}/cuda"]
    other = fake_cuda.cudnn(tmp_path / "cuda" / "lib64")
    check = examine(oomcast, environment.python, after=toolkit)["library.cudnn"]
    assert says(check, "error", "libcudnn.so.77 is not found")
    assert (check["commands"], f"only {other}" in check["advice"]) == ([], True)

    fake_cuda.cudnn(other.parent, 770000)
    lines = examine(oomcast, environment.python, after=toolkit)["library.cudnn"]["commands"]
    assert loaded_cudnn(oomcast, environment, "torch", lines) == "770000"


def test_a_library_that_crashes_or_is_cut_short_is_named(oomcast, environment):
    cudnn = fake_cuda.install_torch(environment)
    fake_cuda.library(cudnn, "long cudnnGetVersion(void) { return *(volatile long*)0; }")
    assert says(examine(oomcast, environment.python)["library.cudnn"], "error", "SIGSEGV")
    cudnn.write_bytes(b"\x7fELF")
    assert says(examine(oomcast, environment.python)["library.others"], "error", "libcudnn.so.9: file too short")


def test_the_drivers_readings_reach_the_checks(oomcast, environment, driver):
    fake_cuda.install_torch(environment)
    with driver.edit() as content:
        content["version"] = "470.42.01"
        content["gpus"][1]["capability"] = [12, 0]
    driver.hold(4242424, 3 * GIB)
    checks = examine(oomcast, environment.python, after=["export CUDA_VISIBLE_DEVICES=1,0,2 NCCL_P2P_DISABLE=1"])
    assert says(checks["cuda.driver"], "error", "470.42.01 is too old for CUDA 12.4")
    assert says(checks["cuda.architecture"], "error", "(compute capability 12.0), only sm_70 sm_80 sm_90")
    assert says(checks["gpu.visible"], "warning", "2 is not a GPU here")
    assert says(checks["gpu.contexts"], "warning", "pid 4242424 holds 3 GiB on GPU 0, which is idle")
    assert checks["nccl.scaling"]["commands"] == ["unset NCCL_P2P_DISABLE"]


@pytest.mark.parametrize(
    ("trouble", "timeout", "status", "text"),
    [
        ({"init_status": 18}, "50s", "error", "differ in version"),
        ({"init_status": 4}, "50s", "error", "NVML error 4"),
        ({"init_status": 9}, "50s", "skipped", "no NVIDIA driver"),
        ({"hang": "nvmlInit_v2"}, "300ms", "warning", "did not respond"),
    ],
)
def test_a_driver_in_trouble(oomcast, environment, driver, trouble, timeout, status, text):
    with driver.edit() as content:
        content |= trouble
    assert says(examine(oomcast, environment.python, timeout)["gpu.driver"], status, text)
