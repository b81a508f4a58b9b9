"""`transcribe --truth`: find each page's true text, and count the errors."""

from collections.abc import Sequence
from pathlib import Path

from twincaps.books.formats.page_picture import page_stem
from twincaps.books.formats.truth import errors, true_symbols
from twincaps.books.formats.typed_lines import TEXT
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Transcription
from twincaps.errors import UsageError
from twincaps.progress import log, warn_of
from twincaps.reporting.escaping import for_terminal


class Truths:
    def __init__(self, folder: Path, paths: list[str], spelling: Spelling) -> None:
        named = {path: _truth_in(folder, page_stem(path)) for path in paths}
        self.files = {path: file for path, file in named.items() if file.is_file()}
        if not self.files:
            raise UsageError(
                f"There is no {named[paths[0]]}. Give each page a text file of its name."
            )
        owners: dict[Path, str] = {}
        for path, file in self.files.items():
            if Path(first := owners.setdefault(file, path)).resolve() != Path(path).resolve():
                raise UsageError(
                    f"{first} and {path} have the same name, so both would be scored against "
                    f"{file}. Score them in two commands, or rename one."
                )
        found = {path: true_symbols(file, spelling) for path, file in self.files.items()}
        self._symbols = {path: symbols for path, symbols in found.items() if symbols}
        if not self._symbols:
            raise UsageError(
                f"{next(iter(self.files.values()))} is empty, so no rate can be given."
            )
        uncounted = [path for path in paths if path not in self._symbols]
        warn_of("These have no true text, or an empty one, and are not counted", uncounted)
        self._spelling, self._wrong, self._total = spelling, 0, 0

    def count(self, path: str, pages: Sequence[Transcription]) -> None:
        if path in self._symbols and not pages:
            log.warning("%s was not read, and is not counted.", for_terminal(path))
        elif truth := self._symbols.get(path):
            wrong = errors(pages, truth, self._spelling)
            log.info("%s: %s", for_terminal(path), _rate(wrong, len(truth)))
            self._wrong, self._total = self._wrong + wrong, self._total + len(truth)

    def say_total(self) -> None:
        if self._total:
            log.info("Symbol error rate: %s", _rate(self._wrong, self._total))


def _truth_in(folder: Path, stem: str) -> Path:
    plain, typed = folder / f"{stem}.txt", folder / f"{stem}{TEXT}"
    return typed if typed.is_file() and not plain.is_file() else plain


def _rate(wrong: int, symbols: int) -> str:
    return f"{wrong / symbols:.1%} ({wrong:,} errors in {symbols:,} symbols)"
