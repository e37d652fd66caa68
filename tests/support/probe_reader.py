"""Stands in for the watcher, to check what a probe publishes byte for byte. It follows probe/wire.hpp."""

import contextlib
import json
import os
import socket
import struct
import subprocess
import time
import uuid
from dataclasses import dataclass

from harness import HANG_TIMEOUT

ORIGINS = ["heap", "grown", "mapping", "shared_mapping", "arena", "object", "recyclable_object"]
HEADER = struct.Struct("QqQIIIIQ")
HEADER_FIELDS = ["magic", "objects_until", "dropped", "sites_used", "words_used", "python", "coverage", "requests"]
BLOCK = struct.Struct("QQQ")
SITES = HEADER.size + 16 * BLOCK.size
WORDS = SITES + 16 * 32768


@dataclass
class Site:
    live: int
    origin: str
    libraries: list  # Innermost first, as is `python`.
    python: list  # Of (file, function, line).


class Tables:
    def __init__(self, pid, descriptor):
        self.pid = pid
        self.descriptor = descriptor

    def header(self):
        return dict(zip(HEADER_FIELDS, HEADER.unpack(os.pread(self.descriptor, HEADER.size, 0)), strict=True))

    def ask_for_objects(self, seconds):
        os.pwrite(self.descriptor, struct.pack("q", int(time.monotonic() + seconds)), 8)

    def ask_for_census(self):
        os.pwrite(self.descriptor, struct.pack("Q", 1), HEADER.size - 8)

    def ask_for_survey(self):
        os.pwrite(self.descriptor, struct.pack("Q", 2), HEADER.size - 8)

    def block_sizes(self):
        slots = BLOCK.iter_unpack(os.pread(self.descriptor, SITES - HEADER.size, HEADER.size))
        return sorted(size for address, size, _ in slots if address)

    def record(self, ref):
        (size,) = struct.unpack("I", os.pread(self.descriptor, 4, WORDS + 4 * ref))
        return os.pread(self.descriptor, size, WORDS + 4 * ref + 4)

    def python_frame(self, ref):
        file, function, line = struct.unpack("IIi", self.record(ref))
        return self.record(file).decode(), self.record(function).decode(), line

    def sites(self):
        """Those with live bytes."""
        entries = os.pread(self.descriptor, 16 * self.header()["sites_used"], SITES)
        return [
            Site(
                live,
                ORIGINS[key >> 40 & 15],
                [self.record(module).decode() for module, _ in struct.iter_unpack("II", self.record(key & 0xFFFFF))],
                [self.python_frame(ref) for (ref,) in struct.iter_unpack("I", self.record(key >> 20 & 0xFFFFF))],
            )
            for live, key in struct.iter_unpack("qQ", entries)
            if live
        ]

    def live_in(self, function):
        """The live bytes whose innermost Python frame is in `function`."""
        return sum(site.live for site in self.sites() if site.python and site.python[0][1] == function)


class ProbeReader(contextlib.ExitStack):
    def __init__(self, probe):
        super().__init__()
        name = f"oomcast-test-{uuid.uuid4()}"
        self.listener = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        self.listener.bind(f"\0{name}")
        self.listener.listen(128)
        self.listener.settimeout(HANG_TIMEOUT)
        self.env = os.environ | {"LD_PRELOAD": str(probe), "OOMCAST_PROBE": name}

    def start(self, command):
        process = subprocess.Popen(command, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def next_tables(self):
        with self.listener.accept()[0] as caller:
            pid, _, _ = struct.unpack("iII", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            (descriptor,) = socket.recv_fds(caller, 1, 1)[1]
        self.callback(os.close, descriptor)
        return Tables(pid, descriptor)

    def output_of_hook_test(self, command, ask):
        """Runs a Python that prints a line and then waits for the request that `ask` makes. Returns its JSON."""
        self.env["OOMCAST_PROBE"] += ",1000000,nobody-listens,1"
        process = self.start(command)
        process.stdout.readline()
        ask(self.next_tables())
        output, _ = process.communicate(timeout=HANG_TIMEOUT)
        assert process.returncode == 0
        return json.loads(output)

    def left_by(self, command):
        """The tables of a process that runs until it is killed or prints a line."""
        process = self.start(command)
        tables = self.next_tables()
        process.stdout.readline()
        process.kill()
        process.wait()
        return tables
