"""Report a job's steps to oomcast, and ask it when to save a checkpoint.

Every call is harmless when nothing watches the process. Callbacks for trainers are in `oomcast.lightning`,
`oomcast.huggingface` and `oomcast.keras`.
"""

# Every Python under `oomcast run` imports this file as it starts, so the rest is imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from oomcast._api import phase, should_checkpoint, status, step
    from oomcast._start import start
    from oomcast._status import Status

__all__ = ["Status", "phase", "should_checkpoint", "start", "status", "step"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'oomcast' has no attribute {name!r}")
        module = {"Status": "oomcast._status", "start": "oomcast._start"}.get(name, "oomcast._api")
        value = globals()[name] = getattr(__import__(module, fromlist=[name]), name)
        return value

    def __dir__() -> "list[str]":
        return __all__
