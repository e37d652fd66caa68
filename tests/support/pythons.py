"""The CPython builds on this machine: the tests' own, the system's, pyenv's, and those in OOMCAST_TEST_PYTHONS."""

import functools
import os
import subprocess
import sys
from pathlib import Path

DESCRIBE = "import sys; print('%d.%d%s' % (sys.version_info[0], sys.version_info[1], sys.abiflags))"
KNOWN = [f"3.{minor}" for minor in range(9, 15)]


@functools.cache
def pythons():
    """The version of each path, such as `3.12`, or `3.14t` for a free-threaded build."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    named = os.environ.get("OOMCAST_TEST_PYTHONS", "").split()
    paths = [sys.executable, "/usr/bin/python3", *pyenv.glob("versions/3.*/bin/python3"), *named]
    return {
        str(path): subprocess.check_output([path, "-c", DESCRIBE], text=True).strip()
        for path in sorted({Path(path).resolve() for path in paths if Path(path).exists()})
    }


def known():
    return [path for path, version in pythons().items() if version in KNOWN]


def unknown():
    return [path for path, version in pythons().items() if version not in KNOWN]


def oldest_and_newest():
    by_version = sorted(known(), key=lambda path: KNOWN.index(pythons()[path]))
    return sorted({by_version[0], by_version[-1]})
