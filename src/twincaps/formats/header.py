"""What a stored file says of itself. Reading that needs no torch, and few of its bytes."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from twincaps.errors import TwincapsError
from twincaps.files import PathLike

MAX_HEADER = 100 * 10**6  # bytes, as the library has it


@dataclass(frozen=True)
class Header:
    """`size` is what the whole file should have, in bytes."""

    metadata: dict[str, str] = field(default_factory=dict)
    size: int = 0


def read_header(path: Path) -> Header:
    """An empty one, if it is no such file."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        if not path.is_file():
            return Header()
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            text = file.read(length) if length < MAX_HEADER else b""
        if text.startswith(b'{"') and len(text) < length:
            return Header(size=8 + length)
        entries = json.loads(text)
        metadata = dict(entries.pop("__metadata__", {}))
        ends = (own["data_offsets"][1] for own in entries.values())
        return Header(metadata, 8 + length + max(ends, default=0))
    return Header()


def stored_architecture(path: Path) -> dict[str, Any]:
    """What a model file or a network's file describes. Nothing, if loading it would fail."""
    with suppress(ValueError, TypeError, StopIteration):
        metadata = read_header(path).metadata
        return dict(
            json.loads(next(metadata[key] for key in metadata if key.startswith("twincaps")))
        )
    return {}


def check_format(path: PathLike, found: object, supported: int) -> None:
    if type(found) is not int or found < 1:
        raise TwincapsError(f"{path} has no format version: it is damaged, or not from twincaps.")
    if found > supported:
        raise TwincapsError(
            f"{path} has format version {found}, which is newer than this twincaps reads "
            f"({supported}). Upgrade twincaps."
        )
