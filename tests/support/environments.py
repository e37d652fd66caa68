"""Virtual environments for `oomcast doctor` to inspect."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path


class Environment:
    def __init__(self, root):
        venv.create(root, symlinks=True)
        self.root = root
        self.python = root / "bin" / "python"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": root}))

    def install(self, *requirements):
        """Installs just these, so that pip cannot refuse a conflict."""
        flags = ["--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile", "--only-binary=:all:"]
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--target", self.site, *flags, *requirements], check=True
        )
        return self

    def write(self, name, text):
        path = self.site / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def declare(self, name, version, *requirements):
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requirements)]
        self.write(f"{name}-{version}.dist-info/METADATA", "\n".join(lines) + "\n")

    def run(self, code):
        return subprocess.run([self.python, "-B", "-c", code], capture_output=True, text=True, check=False)


def examine(oomcast, python, timeout="50s", after=()):
    """The checks by id, from a shell that has first run the lines in `after`."""
    done = oomcast.shell("\n".join([*after, f"oomcast doctor --python '{python}' --timeout {timeout} --json -"]))
    assert done.stdout, done.stderr
    checks = {check["id"]: check for check in json.loads(done.stdout)["checks"]}
    assert done.returncode == (1 if errors(checks) else 0)
    return checks


def errors(checks):
    return {name for name, check in checks.items() if check["status"] == "error"}


def says(check, status, text):
    return check["status"] == status and text in check["detail"]


def snapshot(folder):
    """Differs after any file or folder below `folder` is made, changed or removed."""
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
