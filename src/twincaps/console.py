"""How every command ends: a message and an exit code, with no traceback for a user's error."""

import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from warnings import formatwarning

from twincaps.errors import AlreadyReported, PagesLeft, Stopped, TwincapsError
from twincaps.progress import log, show_notes

BROKEN_PIPE = 141  # the shell's code for SIGPIPE, which Windows lacks
FULL_ERROR, SET_BY_US = "HYDRA_FULL_ERROR", "TWINCAPS_WORDS_ERRORS"


@contextmanager
def command() -> Iterator[None]:
    show_notes()
    # Pillow warns of images that are under our limit, and of metadata that we do not use.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.formatwarning = _worded  # type: ignore[assignment]
    for stream in (sys.stdout, sys.stderr):
        # Sent to a file, it is UTF-8 on Windows too.
        encoding = None if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    # A console script, unlike `python train.py`, would not find a user's classes beside it.
    sys.path.append("")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BROKEN_PIPE)
    except Stopped as stop:
        sys.exit(stop.exit_code)
    except (TwincapsError, OSError) as error:
        if not isinstance(error, AlreadyReported):
            wants_traceback = os.environ.get(FULL_ERROR) == "1" and SET_BY_US not in os.environ
            log.error("Error: %s", error, exc_info=wants_traceback)
        sys.exit(getattr(error, "exit_code", 1))


def take_errors_from_hydra() -> None:
    """Hydra only lets errors out to `command` under the flag that asks for a traceback."""
    if os.environ.get(FULL_ERROR) != "1":
        os.environ.update(dict.fromkeys([FULL_ERROR, SET_BY_US], "1"))


def _worded(message: Warning | str, *where: Any) -> str:
    return f"{message}\n" if isinstance(message, PagesLeft) else formatwarning(message, *where)


def _stop(number: int, frame: object) -> None:
    raise Stopped(number)
