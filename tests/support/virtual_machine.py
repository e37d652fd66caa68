"""Debian's kernel under software emulation, with one CPU, one disk and no network. It needs no root.

The disk holds busybox, the system's Python, the build under test and tests/jobs/guest. The guest runs one command, and
what that leaves in /results is brought back.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import JOBS

# It has the drivers for NVMe and ext4 built in, and so boots without an initial ramdisk.
KERNEL_PACKAGE = "linux-image-cloud-amd64"
PYTHON = "/usr/bin/python3"
MEMORY = "2G"
DISK = "3G"


def tool(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    assert path, f"{name} is missing; `scripts/install-packages slow` installs it"
    return path


def output_of(name, *arguments, **options):
    done = subprocess.run([tool(name), *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{name}: {done.stderr}"
    return done.stdout


def debian_kernel(cache):
    """The kernel's image, which is unpacked into `cache` the first time, and never installed."""
    image = cache / "vmlinuz"
    if image.exists():
        return image
    package = re.search(r"Depends: (linux-image-\S+)", output_of("apt-cache", "depends", KERNEL_PACKAGE))
    assert package, (
        f"apt knows no {KERNEL_PACKAGE}; on Debian run `apt-get update`, elsewhere copy its image to {image}"
    )
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        output_of("apt-get", "download", package[1], cwd=folder)
        output_of("dpkg-deb", "-x", *Path(folder).glob("*.deb"), folder)
        (unpacked,) = Path(folder).glob("boot/vmlinuz-*")
        unpacked.rename(image)
    return image


def libraries_of(programs):
    # ldd fails if one of them is static, and lists the others all the same.
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listed))


class VirtualMachine:
    def __init__(self, build_dir, folder):
        self._kernel = debian_kernel(build_dir / "guest-kernel")
        self._folder = folder
        self._root = folder / "root"

        standard = output_of(PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))").strip()
        self._copy_folder(standard, standard, "test", "config-*")
        self._copy_folder(build_dir / "lib", "/opt/oomcast/lib", "*.a")
        self._copy_folder(JOBS / "guest", "/guest")
        self._copy(build_dir / "bin" / "oomcast", "/opt/oomcast/bin/oomcast")
        self._copy(tool("busybox"), "/bin/busybox")
        self._copy(PYTHON, PYTHON)
        # Those of busybox know nothing of cgroup namespaces and users.
        for name in ("unshare", "setpriv"):
            self._copy(tool(name), f"/usr/bin/{name}")
        programs = [*self._root.glob("**/bin/*"), *self._root.rglob("*.so"), *self._root.rglob("oomcast-sender")]
        for library in libraries_of(programs):
            self._copy(library, library)

    def write(self, path, text):
        self._place(path).write_text(text)

    def run(self, command, timeout):
        """Boots, runs a command that must succeed, and returns the folder with its results."""
        self.write("/command", shlex.join(command))
        disk, console, results = (self._folder / name for name in ("disk.img", "console.txt", "results"))
        # The guest has users of its own, whatever the umask is here.
        output_of("chmod", "-R", "u+w,a+rX", self._root)
        try:
            output_of("mke2fs", "-q", "-t", "ext4", "-d", self._root, disk, DISK)
            self._boot(disk, console, timeout)
            output_of("debugfs", "-R", "rdump /results .", disk, cwd=self._folder)
        finally:
            disk.unlink(missing_ok=True)
            shutil.rmtree(self._root)
        said = console.read_text(errors="replace")
        assert "The command exited with 0" in said, said
        return results

    def _boot(self, disk, console, timeout):
        kernel_flags = "root=/dev/nvme0n1 rootwait rw console=ttyS0 loglevel=3 panic=-1 init=/guest/init"
        options = {
            "-accel": "tcg",
            "-smp": "1",
            "-m": MEMORY,
            "-nic": "none",
            "-display": "none",
            "-serial": f"file:{console}",
            "-drive": f"file={disk},format=raw,if=none,id=disk,cache=unsafe",
            "-device": "nvme,drive=disk,serial=disk",
            "-kernel": self._kernel,
            "-append": kernel_flags,
        }
        flags = ["-nodefaults", "-no-reboot", *(word for option in options.items() for word in option)]
        try:
            output_of("nice", tool("qemu-system-x86_64"), *flags, stdin=subprocess.DEVNULL, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"the guest ran for {timeout} s:\n{console.read_text(errors='replace')}") from None

    def _place(self, path):
        place = self._root / Path(path).relative_to("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def _copy(self, source, path):
        shutil.copy(source, self._place(path))

    def _copy_folder(self, source, path, *left_out):
        shutil.copytree(source, self._place(path), ignore=shutil.ignore_patterns(*left_out))
