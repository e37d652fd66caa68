"""An interactive bash on a pseudo-terminal, and the screen that a user would see."""

import fcntl
import os
import select
import struct
import termios
from pathlib import Path

import pyte
from harness import wait_for


class Terminal:
    def __init__(self, oomcast, rows=12, columns=80):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self._screen = pyte.HistoryScreen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self.raw = b""
        oomcast.env |= {"PS1": "$ ", "HISTFILE": "", "PATH": f"{Path(oomcast.binary).parent}:{os.environ['PATH']}"}
        self.shell = oomcast.spawn(
            ["bash", "--norc", "--noediting", "-i"],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def lines(self):
        """All that has been shown, with what has scrolled off the top."""
        while select.select([self._master], [], [], 0)[0]:
            data = os.read(self._master, 65536)
            self.raw += data
            self._stream.feed(data)
        width = range(self._screen.columns)
        scrolled = ["".join(line[column].data for column in width) for line in self._screen.history.top]
        return [line.rstrip() for line in [*scrolled, *self._screen.display]]

    def expect(self, text):
        wait_for(lambda: any(text in line for line in self.lines()))
