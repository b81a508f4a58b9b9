"""A workspace on disk. Each change is one SQLite transaction, which also records its undoing."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from twincaps.errors import StaleView, TwincapsError
from twincaps.files import clear_partials, replacing
from twincaps.formats.versions import check_format
from twincaps.formats.workspace_records import KINDS, Contents, Picture, Record
from twincaps.progress import log

FORMAT = 1
DATABASE, LOCK, SCANS = "workspace.sqlite3", "workspace.lock", "scans"
SECRET, REDIRECT = "secret", "open.html"
OWN = (DATABASE, f"{DATABASE}-journal", LOCK, SCANS, SECRET, REDIRECT)
SCHEMA = f"""
BEGIN;
CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key));
CREATE TABLE pictures (number INTEGER PRIMARY KEY, preparation TEXT, pixels BLOB, place TEXT,
                       thumbnail BLOB, file BLOB);
CREATE TABLE steps (revision INTEGER PRIMARY KEY, action TEXT, before TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Edits = dict[tuple[str, Any], Record | None]  # by kind and key, the record or its absence


class Change:
    """`contents` is the workspace before it."""

    def __init__(self, contents: Contents, database: sqlite3.Connection) -> None:
        self.contents, self._database = contents, database
        self.edits: Edits = {}

    def put(self, record: Record) -> None:
        self.edits[record.kind, record.key] = record

    def remove(self, record: Record | None) -> None:
        if record:
            self.edits[record.kind, record.key] = None

    def keep(self, picture: Picture) -> int:
        """Its number. A picture outlasts its reference, so that an undoing can bring it back."""
        row = self._database.execute("INSERT INTO pictures VALUES (NULL, ?, ?, ?, ?, ?)", picture)
        return row.lastrowid or 0


class Workspace:
    """Threads may share it. A second one on its folder is refused."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._turn = folder, threading.RLock()
        with ExitStack() as stack, self._faults_named():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / LOCK, timeout=0, thread_local=False))
            except Timeout as error:
                raise TwincapsError(
                    f"Another `twincaps serve` has {folder} open. Use its page, or stop it first."
                ) from error
            self._check_has_its_database()
            self._make_private()
            for own in (folder, folder / SCANS):
                clear_partials(own)
            self._database = sqlite3.connect(folder / DATABASE, check_same_thread=False)
            stack.enter_context(closing(self._database))
            self.contents = self._stored()
            self.close = stack.pop_all().close

    @contextmanager
    def change(self, action: str, seen: int | None = None) -> Iterator[Change]:
        """All of it is on disk when the block ends, or none. `seen` is the revision it is for."""
        with self._turn, self._faults_named(), self._database:
            self._check_is_current(seen)
            yield (change := Change(self.contents, self._database))
            before = [
                (kind, key, asdict(old) if old else None)
                for (kind, key), new in change.edits.items()
                if (old := getattr(self.contents, kind).get(key)) != new
            ]
            if before:
                self._commit(change.edits, action, json.dumps(before))

    def undo(self, seen: int) -> None:
        with self._turn, self._faults_named(), self._database:
            self._check_is_current(seen)
            if not (step := self._last_step()):
                raise TwincapsError("There is nothing to undo.")
            self._database.execute("UPDATE steps SET before = NULL WHERE revision = ?", step[:1])
            edits = {
                (kind, _as_key(key)): old and KINDS[kind](**old)
                for kind, key, old in json.loads(step[2])
            }
            self._commit(edits, "undo", None)

    def erase(self, seen: int) -> None:
        """Whatever was deleted goes from the disk, and nothing before now can be undone."""
        with self._turn, self._faults_named():
            contents, execute = self.contents, self._database.execute
            execute("PRAGMA secure_delete = ON")
            with self._database:
                self._check_is_current(seen)
                # The rows stay, so that no number is ever used twice.
                execute("UPDATE steps SET action = NULL, before = NULL")
                execute(
                    "UPDATE pictures SET pixels = NULL, place = NULL, thumbnail = NULL, "
                    "file = NULL WHERE number NOT IN (SELECT value FROM json_each(?))",
                    [json.dumps(list(contents.references))],
                )
                # A confirmed symbol's reference is named after its page.
                unnamed: Edits = {
                    (each.kind, each.key): replace(each, name=each.label)
                    for each in contents.references.values()
                }
                self._commit(unnamed, "erase", None)
            execute("VACUUM")
            in_use = {page.file for page in contents.pages.values()}
            for scan in (self.folder / SCANS).glob("[0-9a-f]" * 32):
                if scan.name not in in_use:
                    scan.unlink()

    def picture(self, number: int) -> Picture:
        return Picture(*self._of_picture(number, ", ".join(Picture._fields)))

    def thumbnail(self, number: int) -> bytes:
        return bytes(self._of_picture(number, "thumbnail")[0])

    def keep_scan(self, content: bytes) -> str:
        """Its file's name, which comes from its content alone."""
        name = hashlib.sha256(content).hexdigest()[:32]
        with replacing(self.scan(name)) as partial, partial.open("wb") as file:
            partial.chmod(0o600)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return name

    def scan(self, name: str) -> Path:
        return self.folder / SCANS / Path(name).name

    def _of_picture(self, number: int, columns: str) -> tuple[Any, ...]:
        with self._turn, self._faults_named():
            query = f"SELECT {columns} FROM pictures WHERE number = ? AND file IS NOT NULL"
            if row := self._database.execute(query, [number]).fetchone():
                return tuple(row)
        raise TwincapsError(f"The workspace has no picture {number}.")

    def _check_has_its_database(self) -> None:
        database = self.folder / DATABASE
        has_scans = any((self.folder / SCANS).glob("[0-9a-f]" * 32))
        if has_scans and not (database.exists() and database.stat().st_size):
            raise TwincapsError(
                f"{self.folder} has scans, but its {DATABASE} is empty or missing, so a copy or "
                "the disk has failed. Restore that file, or begin again in another folder."
            )

    def _make_private(self) -> None:
        """A folder that holds other things too may be shared, and is left as it is."""
        folder = self.folder
        if not (folder / DATABASE).exists():
            (folder / DATABASE).touch(0o600)
        (folder / SCANS).mkdir(0o700, exist_ok=True)
        is_ours = all(own.name in OWN or own.name.startswith(".") for own in folder.iterdir())
        paths = [*[folder] * is_ours, *(folder / name for name in OWN), *folder.glob(f"{SCANS}/*")]
        try:
            for path in filter(Path.exists, paths):
                path.chmod(0o700 if path.is_dir() else 0o600)
        except OSError as error:
            log.warning("Cannot keep other users out of %s: %s.", folder, error.strerror)

    def _stored(self) -> Contents:
        if not self._database.execute("SELECT * FROM sqlite_master").fetchone():
            self._database.executescript(SCHEMA)
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        check_format(self.folder / DATABASE, version, FORMAT)
        rows = self._database.execute("SELECT kind, value FROM records")
        records = [KINDS[kind](**json.loads(value)) for kind, value in rows]
        return self._edited(Contents(), {(each.kind, each.key): each for each in records})

    def _commit(self, edits: Edits, action: str, before: str | None) -> None:
        execute = self._database.execute
        for (kind, key), record in edits.items():
            where = kind, json.dumps(key)
            execute("DELETE FROM records WHERE kind = ? AND key = ?", where)
            if record:
                execute(
                    "INSERT INTO records VALUES (?, ?, ?)", (*where, json.dumps(asdict(record)))
                )
        execute("INSERT INTO steps VALUES (NULL, ?, ?)", (action, before))
        contents = self._edited(self.contents, edits)
        self._database.commit()
        self.contents = contents

    def _edited(self, contents: Contents, edits: Edits) -> Contents:
        kinds = {kind: dict(getattr(contents, kind)) for kind in {kind for kind, _ in edits}}
        for (kind, key), record in edits.items():
            kinds[kind][key] = record
        kept: dict[str, Any] = {
            kind: {key: own[key] for key in sorted(own) if own[key]} for kind, own in kinds.items()
        }
        (revision,) = self._database.execute("SELECT max(revision) FROM steps").fetchone()
        step = self._last_step()
        return replace(contents, revision=revision or 0, last_action=step and step[1], **kept)

    def _last_step(self) -> Any:
        query = "SELECT * FROM steps WHERE before IS NOT NULL ORDER BY revision DESC LIMIT 1"
        return self._database.execute(query).fetchone()

    def _check_is_current(self, seen: int | None) -> None:
        if seen not in (None, self.contents.revision):
            raise StaleView(
                "The workspace was changed in another tab, so this change was not made. "
                "Look at it as it is now, and try again."
            )

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise TwincapsError(
                f"Cannot use the workspace {self.folder}: {reason}. Nothing in it was changed."
            ) from error


def _as_key(stored: Any) -> Any:
    return tuple(map(_as_key, stored)) if isinstance(stored, list) else stored
