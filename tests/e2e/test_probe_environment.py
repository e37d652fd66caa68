"""A job reads the environment that it would read alone, and its children are watched all the same."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import pythons
from comparison import assert_same_as_alone
from harness import JOBS, MIB, job, own_loader, python, read_until, resource
from leaking import LEAKING_LINE, QUICK_ALERT, leaking, report_after

WAYS = ["execve", "execv", "execvp", "execvpe", "execl", "execle", "execlp", "fexecve", "execveat", "syscall"]
WAYS += ["posix_spawn", "posix_spawnp", "system", "popen"]

REPORT = """
import sys
print("memfd:oomcast-probe" in open("/proc/self/maps").read(), end=" ")
print("oomcast" in sys.modules and sys.modules["oomcast"].status().watched)
"""


def script(oomcast, name, text):
    path = oomcast.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def is_watched(oomcast, *command):
    """Whether the Python that `command` leads to has both the probe and the hook."""
    done = oomcast("run", "--", *command, script(oomcast, "report.py", REPORT))
    assert done.stdout in ("True True\n", "False False\n"), done.stderr
    return done.stdout == "True True\n"


@pytest.fixture(params=["unset", "empty", "set"])
def variables(request, programs):
    """A prefix that gives the job LD_PRELOAD and PYTHONPATH of its own, or none."""
    values = {"empty": ["", ""], "set": [f"libm.so.6 {programs}/libleaky.so", "first::/second"]}.get(request.param)
    return ["env", f"LD_PRELOAD={values[0]}", f"PYTHONPATH={values[1]}", "LAST=1"] if values else []


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_script(oomcast, variables, shell):
    text = 'echo "${LD_PRELOAD-unset} ${PYTHONPATH-unset}"; env; (env -i env); tr "\\0" "\\n" </proc/$$/environ; exit 3'
    assert assert_same_as_alone(oomcast, *variables, shell, "-c", text)[0] == 3


# Every version starts up with variables of the job's own. The two other cases run in the oldest and the newest.
START_UPS = [("set", path) for path in pythons.known()]
START_UPS += [(values, path) for values in ("unset", "empty") for path in pythons.oldest_and_newest()]


@pytest.mark.parametrize(("variables", "path"), START_UPS, indirect=["variables"])
def test_python_and_each_kind_of_its_children(oomcast, variables, path):
    status, output = assert_same_as_alone(oomcast, *variables, path, JOBS / "children.py")
    assert (status, output.count("] None\n") + output.count("sitecustomize.py\n")) == (7, 11)


def test_variables_that_oomcast_itself_was_given(oomcast):
    oomcast.env |= {"LD_PRELOAD": "libm.so.6", "PYTHONPATH": "/data/project"}
    assert "LD_PRELOAD=libm.so.6\nPYTHONPATH=/data/project\n" in assert_same_as_alone(oomcast, *job("children", 1))[1]


@pytest.mark.parametrize(
    "flags",
    [
        "-I",
        "-E",
        "-S",
        "-s",
        "-uS",
        "-W ignore -S",
        "-X utf8 -BS",
        "--check-hash-based-pycs always -S",
        "-Wignore::SyntaxWarning",
    ],
)
def test_python_with_flags_that_change_its_start(oomcast, variables, flags):
    assert assert_same_as_alone(oomcast, *variables, sys.executable, *flags.split(), JOBS / "children.py", 1)[0] == 0
    assert (
        "'oomcast'" in oomcast("run", sys.executable, *flags.split(), "-c", "print(__import__('sys').modules)").stdout
    ) == (flags in ("-s", "-Wignore::SyntaxWarning"))


@pytest.mark.parametrize("setting", ["${PYTHONPATH:-$PWD}", "$PYTHONPATH:$PWD/installed"])
def test_a_launch_script_imports_the_package_that_it_would_alone(oomcast, setting):
    script(oomcast, "package/__init__.py", "print('checkout')")
    script(oomcast, "installed/package/__init__.py", "print('old install')")
    script(oomcast, "tools/train.py", "import package")
    launch = f'export PYTHONPATH={setting}; "$0" tools/train.py'
    assert assert_same_as_alone(oomcast, "sh", "-c", launch, sys.executable) == (0, "checkout\n")


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_start_a_child(oomcast, programs, way):
    starter = [programs / "starter", way]
    assert assert_same_as_alone(oomcast, *starter, "/usr/bin/env", "ADDED=1")[1].endswith("ADDED=1\n")
    assert assert_same_as_alone(oomcast, *starter, programs / "environment_static", "-")[0] == 0
    assert assert_same_as_alone(oomcast, *starter, "/no/such/program", "-")[0] != 0
    assert is_watched(oomcast, "env", "-i", *starter, sys.executable)


def test_system_and_popen_keep_their_rules(oomcast, programs):
    status, output = assert_same_as_alone(oomcast, programs / "starter", "shell_rules")
    assert (status, output.splitlines()[-1]) == (0, "no status to be had: -1")


def test_an_orphan_gets_the_parent_that_it_would_alone(oomcast):
    code = """
import os, time
orphan_ended, held = os.pipe()
if os.fork() == 0:
    parent = os.getpid()
    if os.fork() == 0:
        while os.getppid() == parent: time.sleep(0.01)
        print(os.getppid(), flush=True)
    os._exit(0)
os.close(held)
os.read(orphan_ended, 1)
"""
    assert assert_same_as_alone(oomcast, *python(code))[1]


def test_a_library_that_starts_before_the_probe(oomcast, programs):
    preload = f"LD_PRELOAD={programs}/libearly_starter.so"
    assert "ADDED_99=1" in assert_same_as_alone(oomcast, "env", preload, "env")[1]


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#! /usr/bin/env bash", "#!./interpreter", "# It names none."])
def test_a_script_is_watched_if_its_interpreter_can_be(oomcast, first_line):
    script(oomcast, "interpreter", '#!/bin/sh\nexec sh "$@"\n')
    script(oomcast, "bin/launch", f'{first_line}\nexec "$@"\n')
    oomcast.env["PATH"] = f"/no/such/folder::bin:{os.environ['PATH']}"
    assert is_watched(oomcast, "launch", sys.executable)


def test_a_leak_is_found_after_the_environment_was_emptied(oomcast):
    shell_command = shlex.join(["env", "-i", "sh", "-c", shlex.join(leaking())])
    outer = python(f"import os; os.system({shell_command!r})")
    process = oomcast.start("run", *QUICK_ALERT, "--json", "report.json", "--", *outer)
    read_until(process, LEAKING_LINE)
    assert report_after(oomcast, process, "leak().kept: list")["run"]["exit_code"] == 0


def test_arguments_that_only_just_fit_still_do(oomcast):
    code = """
import subprocess
def fits(size):
    try:
        return subprocess.call(["/bin/true", *["x" * 1000] * (size // 1000), "x" * (size % 1000)], env={}) == 0
    except OSError:
        return False
print(__import__("bisect").bisect(range(1 << 23), False, key=lambda size: not fits(size)))
"""
    assert int(assert_same_as_alone(oomcast, *python(code))[1]) > 100_000


@pytest.mark.parametrize("command", [["ldd", "/bin/true"], ["env", "LD_TRACE_LOADED_OBJECTS=1", "/bin/true"]])
def test_the_loader_lists_no_library_of_ours(oomcast, command):
    listed = oomcast("run", "--", *command).stdout
    assert "libc.so" in listed
    assert "oomcast" not in listed


class TestProgramsThatCannotLoadTheProbe:
    @staticmethod
    def compile_for_musl(oomcast):
        source = "int puts(const char*); extern char** environ; int main(void) { while (*environ) puts(*environ++); }"
        return oomcast.compile("program", source, compiler="musl-gcc")

    @staticmethod
    def assert_untouched(oomcast, *command):
        for prefix in [], ["env", "-i", "ONLY=1"], ["sh", "-c", '"$@" 2>&1', "-"]:
            status, output = assert_same_as_alone(oomcast, *prefix, *command)
            assert status == 0
            assert output

    def test_a_static_program(self, oomcast, programs):
        self.assert_untouched(oomcast, programs / "environment_static")

    def test_a_program_for_musl_and_a_script_that_it_interprets(self, oomcast):
        program = self.compile_for_musl(oomcast)
        self.assert_untouched(oomcast, program)
        self.assert_untouched(oomcast, script(oomcast, "script", f"#!{program}\n"))

    def test_a_program_that_is_spawned_in_another_folder(self, oomcast, programs):
        (oomcast.folder / "elsewhere").mkdir()
        self.compile_for_musl(oomcast).rename(oomcast.folder / "elsewhere" / "program")
        shutil.copy("/bin/true", oomcast.folder / "program")
        self.assert_untouched(oomcast, programs / "starter", "spawn_in_folder", "./program", "elsewhere")

    def test_a_32_bit_program(self, oomcast):
        # The C library is a dynamically linked program too, which prints its version.
        if not Path("/usr/lib32/libc.so.6").exists():
            pytest.skip("there is no 32-bit C library")
        self.assert_untouched(oomcast, "/usr/lib32/libc.so.6")

    @pytest.mark.parametrize(("version", "is_probed"), [("17", False), ("99", True)])
    def test_a_program_whose_glibc_is_elsewhere_is_judged_by_its_version(self, oomcast, version, is_probed):
        before, mark, after = Path(own_loader()).read_bytes().partition(b"release version 2.")
        loader = oomcast.folder / "loader"
        loader.write_bytes(before + mark + version.encode() + after[2:])
        loader.chmod(0o755)
        source = '#include <dlfcn.h>\nint main(void) { return dlsym(0, "__asan_default_options") != 0; }'
        oomcast.compile("program", source, f"-Wl,--dynamic-linker={loader}")
        assert oomcast("run", "--", "./program").returncode == is_probed

    def test_a_program_in_a_sandbox_that_lacks_our_files(self, oomcast):
        sandbox = [
            "bwrap",
            "--ro-bind",
            "/usr",
            "/usr",
            "--symlink",
            "usr/lib",
            "/lib",
            "--symlink",
            "usr/lib64",
            "/lib64",
        ]
        if subprocess.run([*sandbox, "/usr/bin/true"], check=False).returncode != 0:
            pytest.skip("this user may not have a mount namespace")
        self.assert_untouched(oomcast, *sandbox, "/usr/bin/env")
        assert is_watched(oomcast, "bwrap", "--dev-bind", "/", "/", sys.executable)

    def test_a_program_of_a_user_who_cannot_read_our_files(self, oomcast, probe):
        if os.getuid() != 0:
            pytest.skip("only root can become another user")
        shutil.copytree(probe.parent, oomcast.folder / "private" / "lib")
        (oomcast.folder / "private" / "bin").mkdir()
        oomcast.binary = shutil.copy(oomcast.binary, oomcast.folder / "private" / "bin")
        (oomcast.folder / "private").chmod(0o700)
        self.assert_untouched(oomcast, "setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "env")

    def test_a_program_with_little_address_space(self, oomcast):
        self.assert_untouched(oomcast, "prlimit", "--as=4000000", "/usr/bin/echo", "hello")


def test_a_process_without_a_working_probe_gets_a_notice(oomcast):
    """The notice comes after 5 s, so its two causes are tested side by side."""
    source = "#include <unistd.h>\nint main(int count, char** list) { return execv(list[1], list + 1) + count; }"
    oomcast.compile("launch", source, "-static")
    run = ["run", "--interval", "100ms", "--"]
    behind_static_launcher = oomcast.start(*run, "./launch", *python("input()"))
    with_small_file_limit = oomcast.start(*run, "prlimit", "--fsize=1000", "cat")
    assert "put `oomcast run --` directly before" in read_until(behind_static_launcher, "runs without the probe")
    assert "(cat)" in read_until(with_small_file_limit, "its probe could not report")
    for process in (behind_static_launcher, with_small_file_limit):
        assert oomcast.complete(process, "\n").returncode == 0


def test_a_static_daemon_is_still_part_of_the_job(oomcast):
    source = """#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(void) {
  char* data = malloc(99 << 20);
  return fork() || setsid() < 0 || fork() || !memset(data, 1, 99 << 20) || read(0, data, 1);
}"""
    oomcast.compile("daemon", source, "-static")
    code = """
import oomcast, subprocess, time
launcher = subprocess.Popen("./daemon", stdin=subprocess.PIPE)
launcher.wait()
while (oomcast.status().used_bytes or 0) <= 99 << 20:
    time.sleep(0.02)
"""
    report, _ = oomcast.watched(python(code), "--interval", "200ms")
    assert resource(report, "job")["peak_bytes"] > 99 * MIB
