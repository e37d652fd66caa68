"""Runs in the Python that `oomcast doctor` inspects, as `python -B -c SOURCE TASK ARGUMENT...`.

It is part of the oomcast program, not of the package, and must run on Python 3.6. Its result is the last line of
its output that starts with MARK.
"""

import sys

# `-c` puts the working directory on the path. PYTHONPATH belongs to the job, but must not shadow what is imported here.
JOB_PATH = [folder for folder in sys.path if folder]
sys.path[:] = JOB_PATH

import os

STANDARD_LIBRARY = os.path.dirname(os.__file__)
sys.path[:] = [STANDARD_LIBRARY, *(folder for folder in JOB_PATH if folder.endswith("lib-dynload")), *JOB_PATH]

import importlib.util
import json
import platform
import resource
import signal
import stat

MARK = "oomcast-doctor: "


def end_with_oomcast() -> None:
    """Kills even a hung import when oomcast exits. A child waits for standard input, a socket, to close."""
    if not stat.S_ISSOCK(os.fstat(0).st_mode):
        return
    if os.fork() == 0:
        try:
            os.read(0, 1)
        finally:
            os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def location(module: str) -> str:
    """A package's folder or a module's file, found without running it."""
    try:
        spec = importlib.util.find_spec(module)
    except Exception:
        return ""
    if spec is None:
        return ""
    return os.path.abspath(next(iter(spec.submodule_search_locations or []), spec.origin or ""))


def describe(*modules: str) -> object:
    system = os.uname()
    markers = {
        "extra": "",
        "implementation_name": sys.implementation.name,
        "os_name": os.name,
        "platform_machine": system.machine,
        "platform_python_implementation": platform.python_implementation(),
        "platform_release": system.release,
        "platform_system": system.sysname,
        "python_full_version": platform.python_version().rstrip("+"),
        "python_version": "%d.%d" % sys.version_info[:2],
        "sys_platform": sys.platform,
    }
    sys.path[:] = JOB_PATH
    locations = {}
    for module in modules:
        top, *rest = module.split(".")
        place = location(top)
        # Many packages share a namespace such as `google`, and finding a module within one would import it.
        roots = [place, *(os.path.join(folder, top) for folder in JOB_PATH)] if place else []
        inner = [os.path.join(root, *rest) + ".py" for root in roots]
        if place and (not rest or any(map(os.path.exists, inner))):
            locations[module] = place
    return {
        "executable": os.readlink("/proc/self/exe"),
        "prefixes": [sys.prefix, sys.base_prefix],
        "path": [os.path.abspath(folder) for folder in JOB_PATH],
        "free_threaded": "t" in getattr(sys, "abiflags", ""),
        "markers": markers,
        "locations": locations,
        "loader_variables": {name: os.environ.get(name, "") for name in ("LD_LIBRARY_PATH", "LD_PRELOAD")},
    }


def try_import(module: str) -> object:
    sys.path[:] = JOB_PATH
    del sys.argv[1:]
    importlib.import_module(module)
    return {}


def query_library(path: str, *functions: str) -> object:
    """Calls each version function, which returns its number or writes it to its argument. None of them starts CUDA."""
    try:
        import ctypes
    except ImportError:
        return {}
    library = ctypes.CDLL(path)
    numbers = {}
    for name in functions:
        if hasattr(library, name):
            number = ctypes.c_int()
            result = getattr(library, name)(ctypes.byref(number))
            numbers[name] = result if name.startswith("cudnn") else number.value
    return numbers


def main() -> None:
    output = os.dup(1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    end_with_oomcast()
    task, *arguments = sys.argv[1:]
    try:
        if task == "describe":
            result = describe(*arguments)
        elif task == "import":
            result = try_import(*arguments)
        else:
            result = query_library(*arguments)
    except BaseException as error:
        result = {"error": f"{type(error).__name__}: {error}"[:4000]}
    # A file name that is not UTF-8 would make JSON that cannot be read.
    os.write(output, f"\n{MARK}{json.dumps(result, ensure_ascii=False)}\n".encode(errors="replace"))
    # Handlers and threads that an import has left could hang, crash or write.
    os._exit(0)


main()
