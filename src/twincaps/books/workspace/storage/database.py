"""A workspace's SQLite file: its tables, its older versions, and reading it."""

import json
import sqlite3
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from twincaps.books.workspace.storage.records import KINDS, Contents, Picture, Record
from twincaps.errors import TwincapsError
from twincaps.formats.header import check_format

FORMAT, DATABASE = 3, "workspace.sqlite3"
# From each version to the next. Version 0 is an empty file.
MIGRATIONS = [
    """
    CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key));
    CREATE TABLE pictures (number INTEGER PRIMARY KEY, preparation TEXT, pixels BLOB, place TEXT,
                           thumbnail BLOB, file BLOB);
    CREATE TABLE steps (revision INTEGER PRIMARY KEY, action TEXT, before TEXT);
    """,
    """
    ALTER TABLE steps ADD COLUMN gesture TEXT;
    ALTER TABLE steps ADD COLUMN is_undoing INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX open_steps ON steps (is_undoing, revision) WHERE before IS NOT NULL;
    """,
    # Until now, any long label with no text was a name. These stay so, and the text with them.
    """
    INSERT INTO records
    SELECT 'meanings', python_json(label), json_object('label', label, 'text', '')
    FROM (SELECT DISTINCT json_extract(value, '$.label') AS label FROM records
          WHERE kind IN ('references', 'decisions'))
    WHERE length(label) > 1
    ON CONFLICT DO NOTHING;
    """,
]

Edits = dict[tuple[str, Any], Record | None]  # by kind and key, the record or its absence


class Step(NamedTuple):
    revision: int
    action: str
    gesture: str | None


class Database:
    def __init__(self, folder: Path, seconds_to_wait: float = 5) -> None:
        self._path = folder / DATABASE
        self.connection = sqlite3.connect(self._path, seconds_to_wait, check_same_thread=False)
        self.execute, self.close = self.connection.execute, self.connection.close

    def migrate(self) -> None:
        """In one transaction, so that it is done wholly or not at all."""
        # A commit ends by deleting the journal, and only EXTRA puts that on the disk.
        self.connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;")
        self.connection.create_function("python_json", 1, json.dumps)  # as the keys are written
        version = 0
        if self.execute("SELECT * FROM sqlite_master").fetchall():
            (version,) = self.execute("PRAGMA user_version").fetchone()
            check_format(self._path, version, FORMAT)
        if script := "".join(MIGRATIONS[version:]):
            self.connection.executescript(f"BEGIN;{script}PRAGMA user_version = {FORMAT};COMMIT;")

    def revision(self) -> int:
        return int(self.execute("SELECT max(revision) FROM steps").fetchall()[0][0] or 0)

    def contents(self) -> Contents:
        revision = self.revision()  # first, so that it never claims a change that it lacks
        rows = self.execute("SELECT kind, value FROM records").fetchall()
        records = [KINDS[kind](**json.loads(value)) for kind, value in rows]
        found = self.edited(Contents(), {(each.kind, each.key): each for each in records})
        return replace(found, revision=revision)

    def edited(self, contents: Contents, edits: Edits) -> Contents:
        kinds = {kind: dict(getattr(contents, kind)) for kind in {kind for kind, _ in edits}}
        for (kind, key), record in edits.items():
            kinds[kind][key] = record
        kept: dict[str, Any] = {
            kind: {key: own[key] for key in sorted(own) if own[key]} for kind, own in kinds.items()
        }
        undo, redo = (step and step.action for step in map(self.last_step, (False, True)))
        return replace(contents, revision=self.revision(), undo=undo, redo=redo, **kept)

    def last_step(self, is_undoing: bool) -> Step | None:
        """Of those that can still be taken back."""
        rows = self.execute(
            "SELECT revision, action, gesture FROM steps WHERE before IS NOT NULL "
            "AND is_undoing = ? ORDER BY revision DESC LIMIT 1",
            [is_undoing],
        ).fetchall()
        return Step(*rows[0]) if rows else None

    def picture(self, number: int) -> Picture:
        columns = ", ".join(Picture._fields)
        query = f"SELECT {columns} FROM pictures WHERE number = ? AND file IS NOT NULL"
        if rows := self.execute(query, [number]).fetchall():
            return Picture(*rows[0])
        raise TwincapsError(f"The workspace has no picture {number}.")
