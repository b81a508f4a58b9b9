"""A reader: what `learn` returns, and `transcribe` reads with."""

from pathlib import Path

import torch

from twincaps.books.reading.reader_file import Learnt, load_reader, reader_bytes
from twincaps.errors import UsageError
from twincaps.files import PathLike, expanded, write_whole
from twincaps.models.devices import pick_device
from twincaps.models.references import Meanings


class Reader:
    """It has learnt one book, and never changes. Threads may share it."""

    def __init__(self, learnt: Learnt) -> None:
        self.learnt = learnt

    @classmethod
    def load(cls, path: PathLike, device: str | None = None) -> "Reader":
        return cls(load_reader(Path(expanded(path))).to(pick_device(device)))

    def save(self, path: PathLike) -> None:
        write_whole(path, reader_bytes(self.learnt))

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.learnt.book.labels))

    @property
    def meanings(self) -> Meanings:
        return dict(self.learnt.book.meanings)

    @property
    def direction(self) -> str:
        return self.learnt.book.direction

    @property
    def device(self) -> torch.device:
        return next(self.learnt.own.network.parameters()).device

    def direction_for(self, asked: str | None) -> str:
        """Its own, unless another is asked for. A column is another picture than a row."""
        if asked and (asked == "ttb") != (self.direction == "ttb"):
            raise UsageError(
                f"This reader learnt writing in the direction {self.direction}, and cannot read "
                f"{asked}. Leave the direction out, or learn again with {asked}."
            )
        return asked or self.direction
