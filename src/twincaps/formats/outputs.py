"""The one rule for every command that writes files.

An output may replace a file only if twincaps wrote it, as the same kind of output and from the same
source, and nobody has changed it since. `--overwrite` lifts that. An input is never replaced, nor a
whole file by a part, nor what another command has just written.
"""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from twincaps.errors import OutputRefused, TwincapsError
from twincaps.files import PathLike, as_bytes, clear_partials, replacing
from twincaps.formats.output_record import RECORD, Entry, Origin, Provenance, Record
from twincaps.progress import log

Files = Mapping[str, str | bytes]


class Outputs:
    """Files in one folder, by their names below it. `remedy` ends the message of a refusal.

    In a folder that `is_own` to a sweep, what twincaps wrote may be replaced whatever its source.
    """

    def __init__(
        self,
        folder: Path,
        inputs: Iterable[PathLike] = (),
        overwrite: bool = False,
        remedy: str = "Write somewhere else, or pass --overwrite.",
        is_own: bool = False,
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise OutputRefused(f"{folder} is a file. Name a folder to write in.")
        self.folder, self._overwrite, self._remedy, self.is_own = folder, overwrite, remedy, is_own
        self._inputs = {identity for each in inputs if (identity := _identity(each))}
        self._record, self._is_tidy = Record(folder), False

    def entries(self, name: str) -> list[Entry]:
        """Nothing, unless the file is as twincaps wrote it."""
        return self._record.entries(name) if (self.folder / name).is_file() else []

    def is_ours(self, name: str) -> bool:
        """Whether it is as twincaps wrote it, and no input."""
        return _identity(self.folder / name) not in self._inputs and bool(self.entries(name))

    def check(self, names: Iterable[str], source: Provenance, by_place: bool = False) -> None:
        """`by_place` passes a source whose content has changed, which `write` will then refuse."""
        self.check_writable()
        self._record.catch_up()
        origin = source.origin(self.folder)
        for name in names:
            if cause := self._objection(name, source, origin, by_place):
                raise OutputRefused(
                    f"{self.folder / name} {cause}, and is never overwritten unasked. "
                    f"{self._remedy}"
                )

    def check_writable(self) -> None:
        if self._fault:
            raise TwincapsError(
                f"Cannot write in {self.folder}: {self._fault}. Choose a folder that you can "
                "write to."
            )

    def write(self, files: Files, source: Provenance, part: int = 0) -> None:
        """All of them, or if one is refused or the disk is full, none."""
        self._record.catch_up()
        self._refuse_if_taken(files)
        self.check(files, source)
        if not self._is_tidy:
            clear_partials(self.folder)
            self._is_tidy = True
        with ExitStack() as stack:
            for name, content in files.items():
                partial = stack.enter_context(replacing(self.folder / name, self.folder))
                partial.write_bytes(as_bytes(content))
            self.record(files, source, part)
            self._refuse_if_taken(files)

    def write_around_edits(self, files: Files, source: Provenance) -> None:
        """Those that may not be replaced are kept and named, and the others are written."""
        origin = source.origin(self.folder)
        kept = {name: cause for name in files if (cause := self._objection(name, source, origin))}
        for name, cause in kept.items():
            path = self.folder / name
            log.warning(
                "%s %s, so it is kept, and is not up to date. %s", path, cause, self._remedy
            )
        self.write({name: own for name, own in files.items() if name not in kept}, source)

    def record(self, files: Files, source: Provenance, part: int = 0) -> None:
        self._record.add(files, source.origin(self.folder), part)

    def _objection(
        self, name: str, source: Provenance, origin: Origin, by_place: bool = False
    ) -> str:
        path = self.folder / name
        if path.is_dir():
            raise OutputRefused(f"{path} is a folder. Name a file to write.")
        if _identity(path) in self._inputs:
            raise OutputRefused(
                f"{path} is one of the inputs, and is never overwritten. Write somewhere else."
            )
        if self._overwrite or not path.exists() or not path.stat().st_size:
            return ""
        if not (earlier := [each.origin for each in self._record.entries(name)]):
            if self._record.has(name):
                return "has been changed since twincaps wrote it"
            return "is there already, and twincaps has no record of writing it"
        if not (alike := [each for each in earlier if source.may_replace(each.kind, path)]):
            return "holds another kind of output" + f" ({earlier[0].kind})" * bool(earlier[0].kind)
        is_free = self.is_own or any(map(origin.continues, alike))
        is_free |= by_place and any(each.place == origin.place for each in alike)
        return "" if is_free else "was made from other files"

    def _refuse_if_taken(self, files: Files) -> None:
        for name, content in files.items():
            if self._record.was_taken(name, content):
                raise OutputRefused(
                    f"Another command wrote {self.folder / name} while this one ran, and its file "
                    "is kept. Give this one another name, and run it again."
                )

    @cached_property
    def _fault(self) -> str:
        """Only trying tells: root may write anywhere, but not on a disk that is read-only."""
        there = next(each for each in (self.folder, *self.folder.parents) if each.exists())
        try:
            tempfile.TemporaryFile(dir=there).close()
            if (self.folder / RECORD).exists():
                (self.folder / RECORD).open("ab").close()
        except OSError as error:
            return error.strerror or str(error)
        return ""


class OutputFile:
    """One file, which is checked now, so that a refusal comes before the work.

    One that `is_extra` only shows that work, which goes on if a page has changed or is damaged.
    """

    def __init__(
        self,
        path: Path,
        source: Provenance,
        inputs: Iterable[PathLike],
        overwrite: bool,
        is_extra: bool = False,
    ) -> None:
        self._outputs = Outputs(path.parent, inputs, overwrite)
        self._path, self._source = path, source
        self._outputs.check([path.name], source, by_place=is_extra)

    def write(self, content: str | bytes, part: int = 0) -> None:
        """If some pages or answers are missing from it, `part` counts those that it has."""
        if part and self._path.exists() and self._path.stat().st_size:
            earlier = self._outputs.entries(self._path.name)
            if not earlier or not 0 < earlier[-1].part <= part:
                log.warning(
                    "%s is kept as it was, since this run has only a part of what it shows. Delete "
                    "it, or give another name, to get that part.",
                    self._path,
                )
                return
        self._outputs.write({self._path.name: content}, self._source, part)


def _identity(path: PathLike) -> tuple[int, int] | None:
    """The same under any name, link or case."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
