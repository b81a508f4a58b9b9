"""Sort what a reader is to learn from into references, typed lines and earlier readers."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from twincaps.books.formats.typed_lines import TypedFiles, tidied
from twincaps.books.reading.lines_file import lines_path
from twincaps.books.reading.reader import Reader, is_reader
from twincaps.data.spreadsheet import read_text
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike, expanded
from twincaps.images import fonts
from twincaps.recognition.enrolling import converted
from twincaps.recognition.index import Index
from twincaps.recognition.loading import load_references
from twincaps.recognition.meanings import FILE_NAME
from twincaps.recognition.recognizer import Recognizer, index_of

Source = PathLike | Recognizer | Reader

MOST_TEXT = 5_000_000  # bytes


@dataclass
class LoadedSources:
    """`texts` are lines of plain text. `files` are all that were read."""

    index: Index | None = None
    typed: TypedFiles = field(default_factory=TypedFiles)
    readers: list[Reader] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    files: list[PathLike] = field(default_factory=list)


def load_sources(
    sources: Iterable[Source],
    characters: str | None,
    model: PathLike | None,
    device: torch.device,
    trust: bool = False,
    checked: bool = False,
    texts: Iterable[PathLike] = (),
) -> LoadedSources:
    found, indexes, has_font = LoadedSources(typed=TypedFiles(checked)), [], False
    for source in sources:
        if isinstance(source, Reader):
            found.readers.append(source)
        elif isinstance(source, Recognizer):
            indexes.append(index_of(source))
        elif not (path := Path(source).expanduser()).exists():
            raise TwincapsError(
                f"There is no {path}. Give references, a font, typed lines or a reader."
            )
        elif is_reader(path):
            found.readers.append(Reader.load(path, str(device)))
            found.files += [path, lines_path(path)]
        elif not found.typed.add(path):
            has_font |= (is_font := path.suffix.lower() in fonts.SUFFIXES)
            indexes.append(
                load_references(path, characters if is_font else None, model, device, trust)
            )
            found.files += [path, path / FILE_NAME, *indexes[-1].references.names]
    found.texts = _plain_lines(text_files := [Path(expanded(each)) for each in texts])
    found.files += [*found.typed.paths, *text_files]
    if characters and not has_font:
        raise UsageError("--characters is for a font, and no source is one.")
    if model is not None and not indexes:
        raise UsageError("--model gives references their first reading, and no source has any.")
    if indexes:
        first, *others = indexes
        found.index = Index(first.model, first.references)  # a Recognizer stays as it is
        for each in others:
            found.index.extend(converted(each.references, each.model.preparation, first.model))
    elif not (found.readers or found.typed.paths):
        raise UsageError(
            "Give something to learn from: references, a font, typed lines or a reader."
        )
    return found


def _plain_lines(files: list[Path]) -> list[str]:
    if missing := [file for file in files if not file.is_file()]:
        raise TwincapsError(f"There is no file {missing[0]}. Give --text files of plain text.")
    if (size := sum(file.stat().st_size for file in files)) > MOST_TEXT:
        raise TwincapsError(
            f"The texts have {size:,} bytes, over the limit of {MOST_TEXT:,}. Give those that are "
            "most like the book."
        )
    rows = (tidied(row) for file in files for row in read_text(file).splitlines())
    return [line for row in rows for line in textwrap.wrap(row, 200, break_on_hyphens=False)]
