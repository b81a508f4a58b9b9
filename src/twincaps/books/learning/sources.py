"""Sort what a reader is to learn from into references, typed lines and earlier readers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from twincaps.books.formats.typed_lines import TypedFiles
from twincaps.books.reading.reader import Reader, is_reader
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.images import fonts
from twincaps.recognition.enrolling import converted
from twincaps.recognition.index import Index
from twincaps.recognition.loading import load_references
from twincaps.recognition.meanings import FILE_NAME
from twincaps.recognition.recognizer import Recognizer, index_of

Source = PathLike | Recognizer | Reader


@dataclass
class LoadedSources:
    """`files` are all that were read."""

    index: Index | None = None
    typed: TypedFiles = field(default_factory=TypedFiles)
    readers: list[Reader] = field(default_factory=list)
    files: list[PathLike] = field(default_factory=list)


def load_sources(
    sources: Iterable[Source],
    characters: str | None,
    model: PathLike | None,
    device: torch.device,
    trust: bool = False,
    checked: bool = False,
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
            found.files.append(path)
        elif not found.typed.add(path):
            has_font |= (is_font := path.suffix.lower() in fonts.SUFFIXES)
            indexes.append(
                load_references(path, characters if is_font else None, model, device, trust)
            )
            found.files += [path, path / FILE_NAME, *indexes[-1].references.names]
    found.files += found.typed.paths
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
