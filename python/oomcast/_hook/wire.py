"""The socket to the watcher. A packet is lines of tab-separated fields, which hook_collector.cpp parses."""

from __future__ import annotations

import _socket
import errno
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Line = Sequence[object]

# The watcher masks secrets and then cuts a field much shorter. This only bounds the packet.
LONGEST_FIELD = 2000
LONGEST_PACKET = 160 * 1024
LONGEST_VARIABLE = 8 * 1024
# Together with LONGEST_PACKET, this must fit in the watcher's buffer.
MOST_VARIABLE_BYTES = 30 * 1024


def end_of(text: str) -> str:
    """Keeps the end, which is the useful part of a path. It cuts at a separator, so that no secret is cut in half."""
    if len(text) <= LONGEST_FIELD:
        return text
    end = text[-LONGEST_FIELD:]
    return end[min((end.index(sign) for sign in " [/" if sign in end), default=len(end)) :]


def encode(lines: Iterable[Line]) -> bytes:
    def text(field: object) -> str:
        return "" if field is None else end_of(str(field)).replace("\t", " ").replace("\n", " ")

    packet = "".join("\t".join(map(text, line)) + "\n" for line in lines).encode(errors="replace")
    return packet[: packet.rfind(b"\n", 0, LONGEST_PACKET) + 1]


def pieces(text: str) -> list[str]:
    """A long text as several fields."""
    return [text[at : at + LONGEST_FIELD] for at in range(0, len(text), LONGEST_FIELD)]


def variable_lines(sent: dict[bytes, bytes]) -> tuple[bytes, dict[bytes, bytes]]:
    """Returns the encoded variables that differ from `sent`, and the new value for `sent`.

    The watcher masks the secrets among them, and /proc does not show those that the job has set itself.
    """
    variables = getattr(os.environ, "_data", None)
    if type(variables) is not dict or variables == sent:
        return b"", sent
    variables = variables.copy()
    packet = b""
    for name, value in reversed(list(variables.items())):
        if sent.get(name) != value and len(value) <= LONGEST_VARIABLE:
            line = encode([("variable", name.decode(errors="replace"), *pieces(value.decode(errors="replace")))])
            if len(packet) + len(line) <= MOST_VARIABLE_BYTES:
                packet += line
            else:
                del variables[name]
    return packet, variables


class Link:
    """A connection that never blocks. If the watcher's queue is full, the packet is dropped."""

    def __init__(self, name: str) -> None:
        """Raises OSError if nobody listens at `name`."""
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        self._inode = os.fstat(self._socket.fileno()).st_ino
        self.status: dict[str, str] = {}
        self.status_at = float("-inf")
        try:
            self._socket.setblocking(False)
            self._socket.connect("\0" + name)
            credentials = self._socket.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        except OSError:
            self._socket.close()
            raise
        # Once the watcher has gone, any user can listen at its name.
        self._is_trusted = int.from_bytes(credentials[4:8], sys.byteorder) in (0, os.geteuid())
        self._sent_variables: dict[bytes, bytes] = {}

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
                variables, sent = variable_lines(self._sent_variables) if self._is_trusted else (b"", {})
                self._socket.send(variables + encode(lines), _socket.MSG_NOSIGNAL)
                self._sent_variables = sent
        except ConnectionError:
            self.close()
        except BlockingIOError:
            pass

    def receive(self) -> None:
        """Updates `status` from the packets that have arrived."""
        try:
            while self.is_open():
                packet = self._socket.recv(4096)
                if not packet:
                    self.close()
                    return
                self.status = dict(line.partition("\t")[::2] for line in packet.decode().splitlines())
                self.status_at = time.monotonic()
        except ConnectionError:
            self.close()
        except BlockingIOError:
            pass
