"""Small libraries with the names and version functions of NVIDIA's, and frameworks that load them as the real ones do.

Each framework's `cudnn_version()` answers from the library that the loader really gave it.
"""

import subprocess

WHEELS = "$ORIGIN/../../nvidia/cudnn/lib:$ORIGIN/../../nvidia/cuda_runtime/lib:$ORIGIN/../../nvidia/nccl/lib"

TORCH = """
import ctypes, glob, os
def _preload_cuda_deps(err=None, required=True):
    for path in glob.glob(os.path.dirname(__file__) + "/../nvidia/*/lib/*"):
        ctypes.CDLL(path)
def load(name):
    return ctypes.CDLL(os.path.dirname(__file__) + "/lib/" + name)
load("libtorch_global_deps.so")
if True:
    {preload}
cudnn_version = load("libtorch_cuda.so").cudnn_version
"""

TENSORFLOW = """
import ctypes, os
cudnn_version = ctypes.CDLL(os.path.dirname(__file__) + "/libtensorflow_framework.so.2").cudnn_version
"""


def library(path, source="", needs=(), search=None, tag="RUNPATH"):
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = [f"-soname={path.name}", "--no-as-needed", f"--{'en' if tag == 'RUNPATH' else 'dis'}able-new-dtags"]
    flags += [f"-rpath={search}"] if search else []
    command = ["cc", "-shared", "-fPIC", "-o", path, *(f"-Wl,{flag}" for flag in flags), *needs, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def cudart(folder, number=12040):
    return library(folder / "libcudart.so.12", f"int cudaRuntimeGetVersion(int* out) {{ *out = {number}; return 0; }}")


def cudnn(folder, number=90300):
    return library(folder / f"libcudnn.so.{number // 10000}", f"long cudnnGetVersion(void) {{ return {number}; }}")


def nccl(folder, number=22105):
    source = f"int ncclGetVersion(int* out) {{ *out = {number}; return 0; }}"
    return library(folder / "libnccl.so.2", source + ("void ncclCommSplit(void) {}" if number >= 21800 else ""))


def install_torch(environment, tag="RUNPATH", preload="pass", cudnn_number=90300):
    """PyTorch for CUDA 12.4, with NVIDIA's wheels. Returns the path of its cuDNN."""
    wheels, folder = environment.site / "nvidia", environment.site / "torch" / "lib"
    needs = [cudart(wheels / "cuda_runtime/lib"), nccl(wheels / "nccl/lib"), cudnn(wheels / "cudnn/lib", cudnn_number)]
    source = """long cudnnGetVersion(void); void ncclCommSplit(void);
                long cudnn_version(void) { ncclCommSplit(); return cudnnGetVersion(); }"""
    library(folder / "libtorch_global_deps.so", "", needs[:1], WHEELS, tag)
    library(folder / "libtorch_cuda.so", source, needs, WHEELS, tag)
    library(folder / "libtorch_python.so", 'const char code[] = "sm_70 sm_80 sm_90";')
    pins = [f"nvidia-cudnn-cu12=={cudnn_number // 10000}.{cudnn_number // 100 % 100}.0", "nvidia-nccl-cu12==2.21.5"]
    environment.declare("torch", "2.5.1", *pins)
    environment.write("torch/version.py", "__version__ = '2.5.1+cu124'\ncuda: str = '12.4'\nhip = None\n")
    environment.write("torch/__init__.py", TORCH.format(preload=preload))
    return needs[-1]


def install_tensorflow(environment):
    """TensorFlow 2.18, which was tested with cuDNN 9.3, with NVIDIA's wheels."""
    wheels = environment.site / "nvidia/all/lib"
    cudart(wheels, 12050)
    cudnn(wheels)
    for name in ("cublas.so.12", "cublasLt.so.12", "cufft.so.11", "cusolver.so.11", "cusparse.so.12"):
        library(wheels / f"lib{name}")
    source = """#include <dlfcn.h>
                long cudnn_version(void) {
                  return ((long (*)(void))dlsym(dlopen("libcudnn.so.9", RTLD_NOW), "cudnnGetVersion"))();
                }"""
    library(environment.site / "tensorflow/libtensorflow_framework.so.2", source, search="$ORIGIN/../nvidia/all/lib")
    record = "[('cuda_compute_capabilities', ['compute_80']), ('cuda_version', '12.5.1'), ('cudnn_version', '9')]"
    environment.declare("tensorflow", "2.18.0")
    environment.write("tensorflow/python/platform/build_info.py", f"build_info = dict({record})\n")
    environment.write("tensorflow/__init__.py", TENSORFLOW)
