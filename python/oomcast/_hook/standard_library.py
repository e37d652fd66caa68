"""Imports from the standard library alone. A plain import could run a file of the job's that has the same name."""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.__file__.rpartition("/")[0]

_modules: dict[str, Any] = {}


def import_standard(name: str, *_: object) -> Any:
    """Imports a top-level module, and those that it imports, without entering them in `sys.modules`."""
    if name in sys.builtin_module_names:
        return __import__(name)
    if name in sys.modules and getattr(sys.modules[name], "__file__", FOLDER).startswith(FOLDER):
        return sys.modules[name]
    if name not in _modules:
        folders = [FOLDER, *(each for each in sys.path if type(each) is str and each.endswith("/lib-dynload"))]
        spec = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, folders)
        if spec is None:
            raise ImportError(name)
        module = _modules[name] = sys.modules["_frozen_importlib"].module_from_spec(spec)
        module.__builtins__ = vars(builtins) | {"__import__": import_standard}
        spec.loader.exec_module(module)
    return _modules[name]
