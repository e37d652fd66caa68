#!/usr/bin/env python3
"""import_recording.py FROM TO: copies a recording for the tests, without what names the machine that it was made on."""

import re
import shutil
import sqlite3
import sys

REPLACEMENTS = {
    r"/\S*/site-packages/": "site-packages/",
    r"(?<!\S)/\S*/": "",
    r"GPU-[0-9a-f-]{36}": "GPU-00000000-0000-0000-0000-000000000000",
}


def scrub(value: str | None) -> str | None:
    if value is not None:
        for pattern, replacement in REPLACEMENTS.items():
            value = re.sub(pattern, replacement, value)
    return value


if len(sys.argv) != 3:
    sys.exit(__doc__)
recording = sqlite3.connect(shutil.copyfile(sys.argv[1], sys.argv[2]), isolation_level=None)
recording.create_function("scrub", 1, scrub)
columns = (
    "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'"
)
for table, column in recording.execute(columns).fetchall():
    recording.execute(f"UPDATE {table} SET {column} = scrub({column})")
recording.executescript("""
    UPDATE run SET host = 'host';
    DELETE FROM environment WHERE name = 'kernel';
    -- The ticks are compressed, so the paths in them cannot be replaced.
    DROP TABLE IF EXISTS input;
    DROP TABLE IF EXISTS setup;
    PRAGMA page_size = 512;
    VACUUM;
""")
