"""Each way to install, into a new place outside the checkout, as a user would."""

import os
import shutil
import subprocess
import sys

import pytest
import pythons
from harness import EXAMPLES, source_line
from web_services import WebServices

ROOT = EXAMPLES.parent
SYSROOT = ROOT / "build-wheel" / "toolchain" / f"{os.uname().machine}-conda-linux-gnu" / "sysroot"


@pytest.fixture(scope="module")
def wheel():
    subprocess.run(["make", "wheel"], cwd=ROOT, check=True)
    return max((ROOT / "dist").glob("*.whl"), key=lambda path: path.stat().st_mtime)


def install(what, folder, python=sys.executable):
    subprocess.run([python, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check", what], check=True)
    return folder / "bin"


def expect_demo_to_work(oomcast, commands, python):
    oomcast.binary = str(commands / "oomcast")
    shutil.copy(EXAMPLES / "leaky_loop.py", oomcast.folder)
    report, said = oomcast.watched([python, "leaky_loop.py", "--seconds", 10], "--interval", "100ms", "--listen", 0)
    assert "serving http://127.0.0.1:" in said
    top = report["findings"][0]
    assert (top["cause"], top["container"]["path"], report["notices"]) == ("python-retention", "main().predictions", [])
    assert "predictions.append" in source_line(top)


@pytest.mark.parametrize("python", pythons.known())
def test_the_wheel(oomcast, wheel, tmp_path, python):
    assert wheel.name.endswith(f"-py3-none-manylinux_2_28_{os.uname().machine}.whl")
    commands = install(wheel, tmp_path / "venv", python)
    expect_demo_to_work(oomcast, commands, commands / "python")
    code = "import oomcast; oomcast.start(); print(oomcast.status().watched)"
    assert oomcast.complete(oomcast.spawn([commands / "python", "-c", code])).stdout == "True\n"


@pytest.mark.parametrize("program", ["bin/oomcast", "lib/oomcast/oomcast-sender", "lib/oomcast/liboomcast_net.so"])
def test_the_wheel_takes_only_glibc_from_the_machine_whatever_the_library_path(oomcast, wheel, tmp_path, program):
    commands = install(wheel, tmp_path / "venv")
    for library in (tmp_path / "venv" / "lib" / "oomcast" / "bundled").iterdir():
        (tmp_path / library.name).write_text("not a library")
    oomcast.env["LD_LIBRARY_PATH"] = str(tmp_path)
    listed = oomcast.complete(oomcast.spawn(["ldd", commands.parent / program])).stdout
    outside = {line.split()[0] for line in listed.splitlines() if "=>" in line and "/bundled/" not in line}
    assert "libc.so.6" in outside
    assert outside <= {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libresolv.so.2", "librt.so.1"}
    oomcast.binary = str(commands / "oomcast")
    assert oomcast("run", "--", "sh", "-c", "echo $LD_LIBRARY_PATH").stdout == f"{tmp_path}\n"


def test_the_wheel_sends_a_signed_alert_over_tls(oomcast, wheel, tmp_path, serve, authority):
    oomcast.binary = str(install(wheel, tmp_path / "venv") / "oomcast")
    web = serve(WebServices(authority.context)).up()
    oomcast.env["OOMCAST_NOTIFY_SECRET"] = web.secret = "key"
    assert "ca_file" in oomcast("alert", "test", "--notify", web.url("feishu")).stdout
    oomcast.env["SSL_CERT_FILE"] = str(authority.file)
    assert oomcast("alert", "test", "--notify", web.url("feishu")).stdout == "feishu: ok\n"


def test_the_wheel_names_a_library_on_glibc_2_28(oomcast, wheel, tmp_path):
    """The command and a Python are given the loader and the libraries that the wheel was built against."""
    commands = install(wheel, tmp_path / "venv")
    tools, old = ROOT / "build-wheel" / "toolchain", SYSROOT / "lib64"
    python = shutil.copy((tools / "bin" / "python").resolve(), tmp_path / "python")
    for program in (commands / "oomcast", python):
        loader = ["--set-interpreter", *old.glob("ld-linux-*.so.?")]
        path = ["--force-rpath", "--set-rpath", f"{old}:{tmp_path}/venv/lib/oomcast/bundled:{tools}/lib"]
        subprocess.run([tools / "bin" / "patchelf", *loader, program], check=True)
        subprocess.run([tools / "bin" / "patchelf", *path, program], check=True)
    oomcast.binary = str(commands / "oomcast")
    oomcast.env["PYTHONHOME"] = str(tools)
    code = f"""
import ctypes, os, time
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
sqlite = ctypes.CDLL("{tools}/lib/libsqlite3.so.0")
sqlite.sqlite3_malloc.restype = ctypes.c_void_p
for _ in range(200):
    ctypes.memset(ctypes.c_void_p(sqlite.sqlite3_malloc(1 << 19)), 1, 1 << 19); time.sleep(0.03)
"""
    top = oomcast.watched([python, "-c", code], "--interval", "50ms")[0]["findings"][0]
    assert (top["cause"], top["library"], top["line"]) == ("native-leak", "libsqlite3.so.0", 7)
    expect_demo_to_work(oomcast, commands, python)


def test_a_git_url(oomcast, tmp_path):
    commands = install(f"git+file://{ROOT}", tmp_path / "venv")
    expect_demo_to_work(oomcast, commands, commands / "python")
    (marker,) = (tmp_path / "venv").glob("lib/python*/site-packages/oomcast/py.typed")
    assert marker.is_file()


def test_cmake_install(oomcast, build_dir, tmp_path):
    subprocess.run(["cmake", "--install", build_dir, "--prefix", tmp_path / "local"], check=True)
    expect_demo_to_work(oomcast, tmp_path / "local" / "bin", sys.executable)


def test_a_missing_library_gives_the_line_that_installs_it(tmp_path):
    without = ["-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"]
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, *without], capture_output=True, text=True)
    assert done.returncode != 0
    assert "sudo apt-get install libcli11-dev libfmt-dev\n" in done.stderr
