"""The socket to the watcher. A packet is lines of tab-separated fields, for hook_protocol.cpp."""

from __future__ import annotations

import _socket
import errno
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Line = Sequence[object]

LONGEST_FIELD = 300
LONGEST_PACKET = 160 * 1024


def encode(lines: Iterable[Line]) -> bytes:
    def text(field: object) -> str:
        # The end of a path says more than its start.
        return "" if field is None else str(field)[-LONGEST_FIELD:].replace("\t", " ").replace("\n", " ")

    packet = "".join("\t".join(map(text, line)) + "\n" for line in lines).encode(errors="replace")
    return packet[: packet.rfind(b"\n", 0, LONGEST_PACKET) + 1]


def pieces(text: str) -> list[str]:
    """A long text as several fields."""
    return [text[at : at + LONGEST_FIELD] for at in range(0, len(text), LONGEST_FIELD)]


class Link:
    """It never blocks: what the watcher has no room for is dropped."""

    def __init__(self, name: str) -> None:
        """Raises OSError if nobody listens at `name`."""
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        self._inode = os.fstat(self._socket.fileno()).st_ino
        self.answer: dict[str, str] = {}
        self.answered_at = float("-inf")
        try:
            self._socket.setblocking(False)
            self._socket.connect("\0" + name)
        except OSError:
            self._socket.close()
            raise

    def is_open(self) -> bool:
        """The job may have closed the descriptor, and its number may be one of the job's own files by now."""
        try:
            if os.fstat(self._socket.fileno()).st_ino == self._inode:
                return True
        except OSError as error:
            if error.errno != errno.EBADF:
                raise
        self._socket.detach()
        return False

    def close(self) -> None:
        if self.is_open():
            self._socket.close()

    def send(self, lines: Iterable[Line]) -> None:
        try:
            if self.is_open():
                self._socket.send(encode(lines), _socket.MSG_NOSIGNAL)
        except ConnectionError:
            self.close()
        except BlockingIOError:
            pass

    def listen(self) -> None:
        """Brings `answer` up to date with what has arrived."""
        try:
            while self.is_open():
                packet = self._socket.recv(4096)
                if not packet:
                    self.close()
                    return
                self.answer = dict(line.partition("\t")[::2] for line in packet.decode().splitlines())
                self.answered_at = time.monotonic()
        except ConnectionError:
            self.close()
        except BlockingIOError:
            pass
