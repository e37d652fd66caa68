"""What runs inside the job. This file is all of it that a Python pays for until it imports a framework.

The rules here: never import a framework or wake a GPU, keep no reference to the job's objects, and let no error of
ours reach the job. Modules that `census` needs import nothing but what is built into Python.
"""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

TOO_MANY_OPEN_FILES = 24
# How far up the stack to look for an import that is half done.
MOST_IMPORT_FRAMES = 200

# `SOCKET,SECONDS`: where to report, and how often. It is empty if no `oomcast run` has started this process.
watcher = os.environ.get("OOMCAST_HOOK", "")

# The module in `adapters` that attaches itself once the job has imported each of these.
ADAPTERS = {
    "torch": "pytorch",
    "tensorflow": "tensorflow",
    "jax": "jax",
    "keras.src.callbacks": "keras",
    "keras.callbacks": "keras",
    "tf_keras.src.callbacks": "keras",
    "lightning.pytorch.trainer.connectors.signal_connector": "lightning",
    "pytorch_lightning.trainer.connectors.signal_connector": "lightning",
}


def call(module: str, function: str, *arguments: object) -> None:
    """Even an import may fail: the job may be out of descriptors, or oomcast may have been uninstalled under it."""
    try:
        found = getattr(__import__(f"{__name__}.{module}", fromlist=[function]), function)
    except (ImportError, OSError, MemoryError) as error:
        if isinstance(error, TimeoutError):
            raise  # From the job's own alarm.
        return
    found(*arguments)


def attach(name: str) -> None:
    call("adapters." + ADAPTERS[name], "attach", sys.modules.get(name))


class ImportWatch:
    """Finds no module itself. It has the usual loader of a framework say when it is done."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in ADAPTERS or self not in sys.meta_path:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        loader = spec.loader if spec else None
        # A loader with the module's name is for that module alone.
        if loader is not None and getattr(loader, "name", None) == name and hasattr(loader, "__dict__"):

            def exec_module(module: "ModuleType") -> None:
                vars(loader).pop("exec_module", None)
                loader.exec_module(module)
                attach(name)

            vars(loader)["exec_module"] = exec_module
        return spec


def take_census(read_variable: object, read_dict: object) -> None:
    """The probe calls this between any two instructions of the main thread, where an import may be half done."""
    frame = sys._getframe().f_back
    for _ in range(MOST_IMPORT_FRAMES):
        if frame is None:
            break
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return
        frame = frame.f_back
    call("census", "report", read_variable, read_dict)


def is_interactive() -> bool:
    """At a prompt or in a notebook, an uncaught exception ends nothing."""
    return bool(sys.flags.inspect) or hasattr(sys, "ps1")


def end_process(socket_name: str) -> None:
    """Runs after all of the job's own exit handlers."""
    error = getattr(sys, "last_value", None)
    # A framework's job may also fail by sys.exit, and then its warnings are all that there is to go by.
    if is_interactive() or not (isinstance(error, Exception) or ADAPTERS.keys() & sys.modules.keys()):
        return
    try:
        if isinstance(error, OSError) and error.errno == TOO_MANY_OPEN_FILES:
            os.close(0)  # Telling of it takes a descriptor, and the job has done with its input.
        call("last_words", "report", socket_name, error)
    except Exception:
        pass


def install(setting: str = "") -> None:
    """`setting` replaces `watcher`, since a process that was started with an empty environment has no other."""
    global watcher
    if any(isinstance(finder, ImportWatch) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, ImportWatch())
    watcher = setting or watcher
    if watcher:
        atexit.register(end_process, watcher.partition(",")[0])
    vars(sys)["_oomcast_census"] = take_census
    for name in ADAPTERS.keys() & sys.modules.keys():
        attach(name)
