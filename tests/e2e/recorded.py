"""Where the committed recordings are, and how to read what a recording keeps compressed."""

import contextlib
import sqlite3
import zlib
from collections import defaultdict
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data"
RECORDINGS = DATA / "recordings"


def opened(path):
    return contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=60))


def tables_of(database):
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def unpacked_inputs(path):
    """The `ticks` of each segment are one zlib stream, and each `lasting` is a stream of its own."""
    with opened(path) as database:
        # The tables come with the watcher's first write.
        if not tables_of(database):
            return b""
        rows = database.execute("SELECT segment, ticks, lasting FROM input ORDER BY position").fetchall()
    segments = defaultdict(zlib.decompressobj)
    ticks = [segments[segment].decompress(packed) for segment, packed, _ in rows if packed]
    lasting = [zlib.decompressobj().decompress(packed) for _, _, packed in rows if packed]
    return b"".join(ticks + lasting)
