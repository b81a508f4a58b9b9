"""Why a job failed. The first process to say so prints it, and leaves it in the run's folder."""

import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from twincaps.errors import AlreadyReported, Stopped, TwincapsError
from twincaps.formats.run_folder import FAILURE

LOST_PEER = re.compile(r"gloo|nccl|Dist\w*Error|Connection (closed|reset)", re.IGNORECASE)
SECONDS_FOR_THE_CAUSE = 3
_STARTED = time.time()


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Only one job trains in a folder. One that is saving its last step gets time to end."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=20)
    except Timeout as error:
        raise TwincapsError(f"Another process is training in {folder}. Stop it first.") from error
    try:
        yield
    finally:
        lock.release()


def forget_earlier_failure(folder: Path, nodes: int) -> None:
    """One that is newer than this process is a quicker node's, in this same job."""
    with suppress(FileNotFoundError):
        written = (folder / FAILURE).stat().st_mtime
        if nodes == 1 or written < _STARTED:
            with holding(folder):
                if (folder / FAILURE).stat().st_mtime == written:
                    (folder / FAILURE).unlink()


def first_to_report(folder: Path, reason: str) -> bool:
    try:
        with (folder / FAILURE).open("x", encoding="utf-8", errors="backslashreplace") as file:
            file.write(reason.strip() + "\n")
    except FileExistsError:
        return False
    except OSError:
        pass  # on a full disk, it can still be printed
    return True


@contextmanager
def recording_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except Stopped:
        raise
    except Exception as error:
        reason = str(error)
        if not isinstance(error, TwincapsError):
            reason = f"{error!r}\n\n{traceback.format_exc()}"
            if LOST_PEER.search(repr(error)):  # most likely the effect of another rank's end
                time.sleep(SECONDS_FOR_THE_CAUSE)
        if first_to_report(folder, reason):
            raise
        raise AlreadyReported from error
