"""How every command ends: a message and an exit code, with no traceback for a user's error."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from twincaps.errors import Stopped, TwincapsError
from twincaps.progress import log, show_notes


@contextmanager
def command() -> Iterator[None]:
    show_notes()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # A console script, unlike `python train.py`, would not find a user's classes beside it.
    sys.path.append("")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except Stopped as stop:
        sys.exit(stop.exit_code)
    except (TwincapsError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(getattr(error, "exit_code", 1))


def _stop(number: int, frame: object) -> None:
    raise Stopped(number)
