"""The arguments that several commands share."""

import argparse
from pathlib import Path
from typing import Any


def add_command(
    commands: Any, function: str, purpose: str, *parents: argparse.ArgumentParser
) -> argparse.ArgumentParser:
    """`function` is `module:name` below `twincaps.cli`, and the command takes that name."""
    own: argparse.ArgumentParser = commands.add_parser(
        function.split(":")[1],
        help=purpose,
        description=purpose,
        parents=parents,
        allow_abbrev=False,
    )
    own.set_defaults(function=function)
    return own


def false_accept(default: float) -> argparse.ArgumentParser:
    parent = argparse.ArgumentParser(add_help=False)
    parent.add_argument(
        "--false-accept", type=_rate, default=default, metavar="RATE",
        help=f"the share of unknown symbols that may pass as known (default: {default})",
    )  # fmt: skip
    return parent


def _rate(text: str) -> float:
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a rate between 0 and 1, such as 0.05 or 5%"
        )
    return value


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


DEVICE = argparse.ArgumentParser(add_help=False)
DEVICE.add_argument("--device", help="cpu, cuda, cuda:1 ... (default: a GPU if there is one)")
MODEL = argparse.ArgumentParser(add_help=False, parents=[DEVICE])
MODEL.add_argument(
    "--model", metavar="FILE", help="a model file, or deepcaps2 (default: pretrained)"
)
MODEL.add_argument("--trust", action="store_true", help="allow classes from outside twincaps")
WRITES = argparse.ArgumentParser(add_help=False)
WRITES.add_argument(
    "--overwrite", action="store_true",
    help="replace files that were changed, or that come from elsewhere",
)  # fmt: skip
REFERENCES = argparse.ArgumentParser(add_help=False)
REFERENCES.add_argument(
    "references",
    type=Path,
    metavar="REFERENCES",
    help="a folder, a file from enroll, a font, or for transcribe a reader",
)
REFERENCES.add_argument("--characters", metavar="TEXT", help="which to take from a font")
