"""The hidden record of what twincaps wrote in a folder, and from what.

Lines are only added, and before the file is in place, so commands may be killed. Of two that write
one name side by side, the first to add its line wins.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from twincaps.files import PathLike, as_bytes
from twincaps.images.listing import file_stamp

RECORD, FORMAT = ".twincaps-outputs", 2


@dataclass(frozen=True)
class Provenance:
    """What an output is, the paths that were typed for it, and digests of what they held.

    It is still the same source at the same paths, while it has all of `pages` and at least half of
    `members`, such as references or runs. With exactly the same content, it may lie anywhere.
    """

    kind: str
    paths: Iterable[PathLike] = ()
    pages: frozenset[str] = frozenset()
    members: frozenset[str] = frozenset()

    @property
    def command(self) -> str:
        """The record's first version had this word in place of the kind."""
        return self.kind

    def may_replace(self, kind: str, file: Path) -> bool:
        """Whether a file of that kind is the same kind of output. Version 1 recorded no kinds."""
        return kind in (self.kind, "")

    def origin(self, folder: Path) -> "Origin":
        """Its place is as seen from `folder`, so that a project can be moved whole."""
        places = set()
        for path in map(os.path.realpath, self.paths):
            with suppress(ValueError):  # on another drive
                path = os.path.relpath(path, folder.resolve())
            places.add(path)
        place = digest(repr([self.command, *sorted(places)]))
        return Origin(self.kind, place, self.pages, self.members)


@dataclass(frozen=True)
class Origin:
    """A source, as the record has it."""

    kind: str
    place: str
    pages: frozenset[str]
    members: frozenset[str]

    def continues(self, earlier: "Origin") -> bool:
        content = earlier.pages, earlier.members
        if any(content) and content == (self.pages, self.members):
            return True
        has_most = 2 * len(earlier.members & self.members) >= len(earlier.members)
        return self.place == earlier.place and earlier.pages <= self.pages and has_most

    @cached_property
    def fields(self) -> list[str]:
        return [self.kind, self.place, *(" ".join(sorted(x)) for x in (self.pages, self.members))]

    @cached_property
    def key(self) -> str:
        return digest(repr(self.fields))


class Entry(NamedTuple):
    """`part` counts the pages or answers in a file that lacks some, and is 0 in a whole one."""

    origin: Origin
    content: str
    part: int = 0


class Record:
    def __init__(self, folder: Path) -> None:
        self._folder, self._read_to = folder, 0
        self._origins: dict[str, Origin] = {}
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        self._read_on()
        self._of_others: dict[str, list[Entry]] = defaultdict(list)  # since this one opened

    def has(self, name: str) -> bool:
        return digest(name) in self._entries

    def entries(self, name: str) -> list[Entry]:
        """Those that describe what the file holds now."""
        if not self.has(name):
            return []
        held = digest((self._folder / name).read_bytes())
        return [each for each in self._entries[digest(name)] if each.content == held]

    def was_taken(self, name: str, content: str | bytes) -> bool:
        """Whether another command has written anything but this there, since this one began."""
        return any(x.content != digest(content) for x in self._of_others.get(digest(name), ()))

    def catch_up(self, end: int | None = None) -> None:
        for name, entry in self._read_on(end):
            self._of_others[name].append(entry)

    def add(self, files: Mapping[str, str | bytes], origin: Origin, part: int = 0) -> None:
        is_new = origin.key not in self._origins
        rows: list[list[object]] = [["source", origin.key, *origin.fields]] if is_new else []
        rows += [["file", digest(n), origin.key, digest(own), part] for n, own in files.items()]
        lines = "".join(json.dumps([FORMAT, *row]) + "\n" for row in rows).encode()
        with (self._folder / RECORD).open("ab", buffering=0) as file:
            file.write(lines)
            end = file.tell()
        self.catch_up(end - len(lines))
        self._read_on(end)

    def _read_on(self, end: int | None = None) -> list[tuple[str, Entry]]:
        added, found = b"", []
        path = self._folder / RECORD
        with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
            file.seek(self._read_to)
            added = file.read(-1 if end is None else max(0, end - self._read_to))
        whole = added[: added.rfind(b"\n") + 1]
        self._read_to += len(whole)
        for line in whole.decode("ascii", "replace").splitlines():
            with suppress(ValueError, TypeError, LookupError, AttributeError):  # a damaged line
                found += self._parsed(line)
        for name, entry in found:
            self._entries[name].append(entry)
        return found

    def _parsed(self, line: str) -> list[tuple[str, Entry]]:
        match line.split() if line.startswith("1 ") else json.loads(line):
            case ["1", name, place, content]:
                return [(name, Entry(Origin("", place, frozenset(), frozenset()), content))]
            case [2, "file", name, key, content, part]:
                return [(name, Entry(self._origins[key], content, int(part)))]
            case [2, "source", key, kind, place, *contents]:
                self._origins[key] = Origin(kind, place, *(frozenset(x.split()) for x in contents))
        return []


def digest(content: str | bytes) -> str:
    return hashlib.sha256(as_bytes(content)).hexdigest()[:16]


def contents(paths: Iterable[PathLike]) -> frozenset[str]:
    """A digest of each of these that is a file, and can be read."""
    found = (_content(os.fspath(path), file_stamp(Path(path))) for path in paths)
    return frozenset(filter(None, found))


@lru_cache(16)  # for the pages of one PDF
def _content(path: str, stamp: str) -> str:
    with suppress(OSError, ValueError):
        if Path(path).is_file():  # reading a pipe would empty it
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""
