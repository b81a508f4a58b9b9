"""Progress and notes, on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

MAX_LISTED = 20

log = logging.getLogger("twincaps")


def progress_bar(
    description: str, total: int, items: Iterable[Item] | None = None, done: int = 0
) -> "tqdm[Item]":
    """A bar with the time left, shown once the work proves slow.

    In a log file it is a plain line every 15 seconds. It follows the `twincaps` logger's level.
    """
    terminal = sys.stderr.isatty()
    return tqdm(
        items,
        desc=description,
        total=total,
        initial=done,
        delay=1 if terminal else 3,
        mininterval=0.2 if terminal else 15,
        maxinterval=60,
        leave=False,
        ascii=not terminal,
        file=sys.stderr if terminal else _Lines(),
        disable=not log.isEnabledFor(logging.INFO),
    )


class _Lines:
    """Turns each redrawing of a bar into a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)

    def flush(self) -> None:
        sys.stderr.flush()


def warn_of(heading: str, lines: list[str]) -> None:
    if lines:
        more = [f"and {len(lines) - MAX_LISTED:,} more"] if len(lines) > MAX_LISTED else []
        log.warning("\n  ".join([f"{heading}:", *lines[:MAX_LISTED], *more]))


def show_notes() -> None:
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        log.propagate = False
