"""A labelled image that has not been read yet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from twincaps.images.decoding import ImageInput
from twincaps.images.listing import file_stamp


@dataclass(frozen=True, slots=True)
class Sample:
    """One labelled image, not yet decoded.

    `stamp` is any text that changes when the image does: with `name`, it keys the cache.
    `label` is unique across groups. Images by one `drawer` never meet in a trial.
    """

    name: str
    label: str
    read: Callable[[], ImageInput]
    stamp: str
    group: str = ""
    drawer: int | None = None

    @classmethod
    def of_file(cls, path: Path, label: str, group: str = "") -> "Sample":
        name = str(path)
        return cls(name, label, partial(str, name), file_stamp(path), group)
