"""write_stubs.py NVML_HEADER FOLDER: prints the names of NVIDIA's libraries that this Python's PyTorch links to.

For each it writes NAME.cpp, with a function that does nothing for every symbol that PyTorch wants, and NAME.map, with
what the library exports. The functions are weak, so those in ../cuda replace them.
"""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

NVML = "libnvidia-ml.so.1"
NVML_ERROR_NOT_SUPPORTED = 3
# The symbols of these libraries have no version that names the library.
PREFIXES = {
    "libcuda.so.1": "cu(?!File)[A-Z]",
    "libcufile.so.0": "cuFile",
    "libcusparseLt.so.0": "cusparseLt",
    "libnccl.so.2": "nccl",
    "libnvshmem_host.so.3": "nvshmem",
}
VERSIONS = {"libnvshmem_host.so.3": "NVSHMEM", "libcuda.so.1": "", NVML: ""}
# Programs may call more of these two than PyTorch does, and libcudart finds the process's state in libcuda.
MORE_EXPORTS = {"libcuda.so.1": 'cu*; extern "C++" { simulated_gpu::*; };', "libcudart.so.13": "cuda*;"}


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def symbols(option, libraries):
    return set(run("nm", "--dynamic", "--format=just-symbols", option, *libraries).split())


def write(folder, library, names, status):
    stubs = (f'extern "C" [[gnu::weak]] long {name}() {{ return {status}; }}\n' for name in sorted(names))
    (folder / f"{library}.cpp").write_text("".join(stubs))
    exports = "".join(f"{name}; " for name in sorted(names)) + MORE_EXPORTS.get(library, "")
    script = f"{VERSIONS.get(library, library)} {{ {exports and 'global:'} {exports} local: *; }};\n"
    (folder / f"{library}.map").write_text(script)
    print(library, end=";")


def main(header, folder):
    torch = list((Path(importlib.util.find_spec("torch").origin).parent / "lib").glob("*.so"))
    wanted = [name.partition("@") for name in symbols("--undefined-only", torch) - symbols("--defined-only", torch)]
    for library in sorted(set(re.findall(r"NEEDED.*\[(lib(?:cu|nv|nccl).*)\]", run("readelf", "-d", *torch))) - {NVML}):
        own_version, prefix = VERSIONS.get(library, library), PREFIXES.get(library, "$")
        names = {name for name, _, version in wanted if (version == own_version if version else re.match(prefix, name))}
        write(folder, library, names, 0)
    write(folder, NVML, set(re.findall(r"DECLDIR\s+(nvml\w+)\(", header.read_text())), NVML_ERROR_NOT_SUPPORTED)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
