"""The hook that runs inside the job. Only this file is loaded until the job imports a framework.

The hook never imports a framework or initialises a GPU, keeps no reference to the job's objects, and lets none of its
errors reach the job. `census` and `survey` import nothing that a file of the job's could stand in for.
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
    """Calls a function of the hook. The import may fail: the job may be out of descriptors, or oomcast uninstalled."""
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
    """Attaches an adapter after the usual loader has imported a framework. It finds no module itself."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in ADAPTERS or self not in sys.meta_path:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        loader = spec.loader if spec else None
        # A loader that has the module's name loads no other module, so it is safe to patch.
        if loader is not None and getattr(loader, "name", None) == name and hasattr(loader, "__dict__"):

            def exec_module(module: "ModuleType") -> None:
                vars(loader).pop("exec_module", None)
                loader.exec_module(module)
                attach(name)

            vars(loader)["exec_module"] = exec_module
        return spec


def answer_request(module: str, *readers: object) -> None:
    """The probe has this called between any two instructions of the main thread, where an import may be half done."""
    frame = sys._getframe().f_back
    for _ in range(MOST_IMPORT_FRAMES):
        if frame is None:
            break
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return
        frame = frame.f_back
    call(module, "report", *readers)


def is_interactive() -> bool:
    """At a prompt or in a notebook, an uncaught exception ends nothing."""
    return bool(sys.flags.inspect) or hasattr(sys, "ps1")


def end_process(socket_name: str) -> None:
    """Runs after all of the job's own exit handlers."""
    error = getattr(sys, "last_value", None)
    # A job with a framework may also fail through sys.exit. Its warnings are then the only evidence.
    if is_interactive() or not (isinstance(error, Exception) or ADAPTERS.keys() & sys.modules.keys()):
        return
    try:
        if isinstance(error, OSError) and error.errno == TOO_MANY_OPEN_FILES:
            os.close(0)  # The report needs a descriptor, and the job has finished with its input.
        call("final_output", "report", socket_name, error)
    except Exception:
        pass


def install(setting: str = "") -> None:
    """`setting` replaces `watcher`, which is empty in a process that was started with an empty environment."""
    global watcher
    if any(isinstance(finder, ImportWatch) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, ImportWatch())
    watcher = setting or watcher
    if watcher:
        atexit.register(end_process, watcher.partition(",")[0])
    vars(sys)["_oomcast_census"] = lambda *readers: answer_request("census", *readers)
    vars(sys)["_oomcast_survey"] = lambda *readers: answer_request("survey", *readers)
    for name in ADAPTERS.keys() & sys.modules.keys():
        attach(name)
