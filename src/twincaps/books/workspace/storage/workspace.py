"""A workspace on disk. Each change is one SQLite transaction, which also records its undoing."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from twincaps.books.workspace.storage.database import Database, Edits
from twincaps.books.workspace.storage.folder import LOCK, WorkspaceFolder
from twincaps.books.workspace.storage.records import KINDS, Contents, Picture, Record
from twincaps.errors import TwincapsError


class StaleView(TwincapsError):
    """A change was asked for by someone who has not seen the latest one."""

    def __str__(self) -> str:
        return (
            "The workspace was changed in another tab, so this change was not made. "
            "Look at it as it is now, and try again."
        )


class Gesture(NamedTuple):
    """Changes in a row that share one are undone together, as the files of a folder are."""

    key: str
    action: str


class Change:
    """`contents` is the workspace before it. `notes` tell the person what else it did."""

    def __init__(self, contents: Contents, database: Database) -> None:
        self.contents, self._database = contents, database
        self.edits: Edits = {}
        self.notes: list[str] = []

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
        self.folder, self._turn = WorkspaceFolder(folder), threading.RLock()
        with ExitStack() as stack, self._faults_named():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / LOCK, timeout=0, thread_local=False))
            except Timeout as error:
                raise TwincapsError(
                    f"Another `twincaps serve` has {folder} open. Use its page, or stop it first."
                ) from error
            self.folder.prepare()
            self._database = stack.enter_context(closing(Database(folder)))
            self._database.migrate()
            self.contents = self._database.contents()
            self.close = stack.pop_all().close

    @contextmanager
    def change(
        self, action: str, seen: int | None = None, gesture: Gesture | None = None
    ) -> Iterator[Change]:
        """All of it is on disk when the block ends, or none. `seen` is the revision it is for."""
        with self._transaction(seen):
            yield (change := Change(self.contents, self._database))
            if self._records_before(change.edits):
                self._database.execute(
                    "UPDATE steps SET before = NULL WHERE is_undoing = 1 AND before IS NOT NULL"
                )
                key, action = gesture or (None, action)
                self._commit(change.edits, action, key)

    def take_back(self, seen: int, is_redoing: bool) -> tuple[str, list[Record]]:
        """Undo the last gesture, or the last undoing. It gives its action, and what it touched."""
        with self._transaction(seen):
            if not (last := self._database.last_step(is_redoing)):
                raise TwincapsError(f"There is nothing to {'redo' if is_redoing else 'undo'}.")
            edits: Edits = {}
            while step := self._database.last_step(is_redoing):
                if step != last and (not last.gesture or step.gesture != last.gesture):
                    break
                edits |= self._spent(step.revision)
            old = self.contents
            self._commit(edits, last.action, is_undoing=not is_redoing)
            touched = (new or getattr(old, kind).get(key) for (kind, key), new in edits.items())
            return last.action, list(filter(None, touched))

    @contextmanager
    def erasing(self, seen: int) -> Iterator[None]:
        """Whatever was deleted goes from the database, and nothing before now can be undone.

        The block removes its files. Nobody changes the workspace meanwhile.
        """
        with self._turn:
            contents, execute = self.contents, self._database.execute
            execute("PRAGMA secure_delete = ON")
            with self._transaction(seen):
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
                in_use = {*contents.classes, *(x.label for x in contents.decisions.values())}
                orphans = {("meanings", x): None for x in contents.meanings if x not in in_use}
                self._commit(unnamed | orphans, None)
            try:
                execute("VACUUM")
                yield
            except (sqlite3.Error, OSError, TwincapsError) as error:
                raise TwincapsError(
                    f"Erasing did not finish: {getattr(error, 'strerror', None) or error}. Nothing "
                    "can be undone now, but some of what you deleted is still on the disk. Erase "
                    "again."
                ) from error

    def picture(self, number: int) -> Picture:
        with self._turn, self._faults_named():
            return self._database.picture(number)

    def _spent(self, revision: int) -> Edits:
        """What takes a step back, which it can then do no more."""
        execute = self._database.execute
        ((before,),) = execute("SELECT before FROM steps WHERE revision = ?", [revision])
        execute("UPDATE steps SET before = NULL WHERE revision = ?", [revision])
        return {
            (kind, _as_key(key)): old and KINDS[kind](**old)
            for kind, key, old in json.loads(before)
        }

    def _records_before(self, edits: Edits) -> list[tuple[str, Any, dict[str, Any] | None]]:
        return [
            (kind, key, asdict(old) if old else None)
            for (kind, key), new in edits.items()
            if (old := getattr(self.contents, kind).get(key)) != new
        ]

    def _commit(
        self, edits: Edits, action: str | None, gesture: str | None = None, is_undoing: bool = False
    ) -> None:
        """With no action, it cannot be taken back."""
        execute = self._database.execute
        for (kind, key), record in edits.items():
            where = kind, json.dumps(key)
            execute("DELETE FROM records WHERE kind = ? AND key = ?", where)
            if record:
                value = json.dumps(asdict(record))
                execute("INSERT INTO records VALUES (?, ?, ?)", (*where, value))
        before = None if action is None else json.dumps(self._records_before(edits))
        execute(
            "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?)", (action, before, gesture, is_undoing)
        )
        contents = self._database.edited(self.contents, edits)
        self._database.connection.commit()
        self.contents = contents

    @contextmanager
    def _transaction(self, seen: int | None) -> Iterator[None]:
        with self._turn, self._faults_named(), self._database.connection:
            if seen not in (None, self.contents.revision):
                raise StaleView
            yield

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise TwincapsError(
                f"Cannot use the workspace {self.folder.path}: {reason}. Nothing in it was changed."
            ) from error


def _as_key(stored: Any) -> Any:
    return tuple(map(_as_key, stored)) if isinstance(stored, list) else stored
