"""The one rule for every command that writes files.

An output may replace a file only if twincaps wrote it, from the same source, and nobody has changed
it since. `--overwrite` lifts that. An input is never replaced.

A hidden ledger in the folder has a line for each file that was written: digests of its name, its
source and its content. Lines are only added, and before the file is in place, so commands may run
side by side or be killed.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from twincaps.errors import OutputRefused
from twincaps.files import PathLike, as_bytes, clear_partials, replacing

LEDGER, FORMAT = ".twincaps-outputs", "1"


@dataclass(frozen=True)
class Source:
    """The command, and the files or folders that it was given."""

    command: str
    paths: Iterable[PathLike]

    def digest(self, folder: Path) -> str:
        """Of where they lie as seen from `folder`, so that a project can be moved whole."""
        places = set()
        for path in map(os.path.realpath, self.paths):
            with suppress(ValueError):  # on another drive
                path = os.path.relpath(path, folder.resolve())
            places.add(path)
        return _digest(repr([self.command, *sorted(places)]))


class Outputs:
    """Files in one folder, by their names below it. `remedy` ends the message of a refusal."""

    def __init__(
        self,
        folder: Path,
        inputs: Iterable[PathLike] = (),
        overwrite: bool = False,
        remedy: str = "Write somewhere else, or pass --overwrite.",
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise OutputRefused(f"{folder} is a file. Name a folder to write in.")
        self.folder, self._overwrite, self._remedy = folder, overwrite, remedy
        self._inputs = {identity for each in inputs if (identity := _identity(each))}
        self._written: dict[str, set[tuple[str, str]]] = defaultdict(set)
        with suppress(FileNotFoundError, NotADirectoryError):
            for line in (folder / LEDGER).read_text("ascii", "replace").splitlines():
                if len(parts := line.split()) == 4 and parts[0] == FORMAT:
                    self._written[parts[1]].add((parts[2], parts[3]))
        self._is_tidy = False

    def _sources_of(self, name: str) -> set[str]:
        """Those from which twincaps wrote what the file holds now."""
        if not (written := self._written[_digest(name)]):
            return set()
        content = _digest((self.folder / name).read_bytes())
        return {source for source, then in written if then == content}

    def is_ours(self, name: str) -> bool:
        """Whether it is as twincaps wrote it, and no input."""
        return _identity(self.folder / name) not in self._inputs and bool(self._sources_of(name))

    def check(self, names: Iterable[str], source: Source) -> None:
        ours = source.digest(self.folder)
        for name in names:
            path = self.folder / name
            if path.is_dir():
                raise OutputRefused(f"{path} is a folder. Name a file to write.")
            if _identity(path) in self._inputs:
                raise OutputRefused(
                    f"{path} is one of the inputs, and is never overwritten. Write somewhere else."
                )
            if self._overwrite or not path.exists() or not path.stat().st_size:
                continue
            if ours not in (sources := self._sources_of(name)):
                cause = "is there already, and twincaps has no record of writing it"
                if sources:
                    cause = "was made from other files"
                elif self._written[_digest(name)]:
                    cause = "has been changed since twincaps wrote it"
                raise OutputRefused(
                    f"{path} {cause}, and is never overwritten unasked. {self._remedy}"
                )

    def write(self, files: Mapping[str, str | bytes], source: Source) -> None:
        """All of them, or if one is refused or the disk is full, none."""
        self.check(files, source)
        if not self._is_tidy:
            clear_partials(self.folder)
            self._is_tidy = True
        with ExitStack() as stack:
            for name, content in files.items():
                partial = stack.enter_context(replacing(self.folder / name, self.folder))
                partial.write_bytes(as_bytes(content))
            self.record(files, source)

    def record(self, files: Mapping[str, str | bytes], source: Source) -> None:
        ours, lines = source.digest(self.folder), []
        for name, content in files.items():
            entry = ours, _digest(content)
            if entry not in self._written[_digest(name)]:
                self._written[_digest(name)].add(entry)
                lines.append(" ".join([FORMAT, _digest(name), *entry]) + "\n")
        with (self.folder / LEDGER).open("ab", buffering=0) as ledger:
            ledger.write("".join(lines).encode())


class OutputFile:
    """One file, which is checked now, so that a refusal comes before the work."""

    def __init__(
        self, path: Path, source: Source, inputs: Iterable[PathLike], overwrite: bool
    ) -> None:
        self._outputs = Outputs(path.parent, inputs, overwrite)
        self._name, self._source = path.name, source
        self._outputs.check([path.name], source)

    def write(self, content: str | bytes) -> None:
        self._outputs.write({self._name: content}, self._source)


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(as_bytes(content)).hexdigest()[:16]


def _identity(path: PathLike) -> tuple[int, int] | None:
    """The same under any name, link or case."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
