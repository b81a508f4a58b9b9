"""Prepare many pictures, on every core once there are enough of them to be worth it."""

import signal
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from multiprocessing import current_process
from typing import Any

from PIL import Image

from twincaps.errors import ImageError
from twincaps.images.decoding import ImageInput, decode
from twincaps.images.preparation import Pixels, Preparation

SECONDS_A_BLOCK = 0.1
SECONDS_A_WORKER = 1.5  # of work, to make up for its start
IDLE_SECONDS = 20  # after which a worker ends, as it must if its parent was killed

Prepared = Pixels | ImageError


def portable(picture: ImageInput) -> ImageInput | ImageError:
    """In a form that another process can take: a file or an image may be open here."""
    is_open = isinstance(picture, Image.Image) or hasattr(picture, "read")
    try:
        return decode(picture) if is_open else picture
    except ImageError as error:
        return error


def prepared_each(
    preparation: Preparation, pictures: Iterable[ImageInput | ImageError], count: int
) -> Iterator[Prepared]:
    """In their order. The first few are timed, to tell how much work the rest will be."""
    pictures, done, spent = iter(pictures), 0, 0.0
    for picture in pictures:
        start = time.thread_time()
        found = _prepared(preparation, picture)
        done, spent = done + 1, spent + time.thread_time() - start
        yield found
        if done > 2 and spent > 3 * SECONDS_A_BLOCK:
            break
    else:
        return
    from joblib import cpu_count

    workers = min(cpu_count(), int((count - done) * spent / done / SECONDS_A_WORKER))
    if workers < 2 or current_process().daemon:  # which may have no children
        yield from (_prepared(preparation, picture) for picture in pictures)
    else:
        size = 1 + int(SECONDS_A_BLOCK * done / spent)
        blocks = iter(lambda: list(islice(pictures, size)), [])
        yield from _by_workers(preparation, blocks, workers)


def _by_workers(
    preparation: Preparation, blocks: Iterator[list[Any]], workers: int
) -> Iterator[Prepared]:
    # Unlike Python's own pool, this one does not run the user's script again in each worker.
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(
        workers,
        timeout=IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(int(signal.SIGINT), signal.SIG_IGN),  # Ctrl-C is for the parent
        env={"OMP_NUM_THREADS": "1"},
    ) as pool:
        submitted = (pool.submit(_block, preparation, block) for block in blocks)
        waiting = deque(islice(submitted, 2 * workers))
        while waiting:
            found, warned = waiting.popleft().result()
            waiting.extend(islice(submitted, 1))
            for warning in warned:
                warnings.warn(warning, stacklevel=1)
            yield from found


def _block(preparation: Preparation, pictures: list[Any]) -> tuple[list[Prepared], list[Any]]:
    with warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("ignore", module=r"PIL\.")
        found = [_prepared(preparation, picture) for picture in pictures]
    return found, [each.message for each in warned]


def _prepared(preparation: Preparation, picture: ImageInput | ImageError) -> Prepared:
    try:
        return picture if isinstance(picture, ImageError) else preparation(picture)
    except ImageError as error:
        return error
