"""A command replaces only a file of the kind that it writes, and never one of its inputs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from twincaps.errors import UsageError
from twincaps.files import PathLike
from twincaps.formats.model_file import stored_labels


@dataclass(frozen=True)
class Kind:
    name: str
    matches: Callable[[Path], bool]


def _starts_with(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(64), re.IGNORECASE))


PAGE = Kind(
    "a web page",
    lambda path: path.suffix in (".html", ".htm") or _starts_with(b"<!doctype html", path),
)
ONNX = Kind("an ONNX model", lambda path: path.suffix == ".onnx" or _starts_with(b"\x08", path))
MODEL = Kind("a model file", lambda path: stored_labels(path) is not None)
REFERENCES = Kind("a file of references", lambda path: bool(stored_labels(path)))


def check_output(output: Path, kind: Kind, inputs: Iterable[PathLike]) -> None:
    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file to write.")
    if not output.exists():
        return
    if any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise UsageError(
            f"{output} is one of the inputs, and is never overwritten. Choose another name."
        )
    if output.stat().st_size and not kind.matches(output):
        raise UsageError(
            f"{output} is not {kind.name}, and a file of another kind is never overwritten. "
            "Choose another name."
        )
