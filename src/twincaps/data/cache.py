"""Decode once: prepared images are kept as one uint8 array, keyed by files and preparation."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from twincaps.data.image_set import ImageSet
from twincaps.data.locations import cache_folder
from twincaps.data.sample import Sample
from twincaps.errors import ImageError, TwincapsError
from twincaps.files import expanded, replacing, write_whole
from twincaps.images.decoding import ImageInput, decode
from twincaps.images.preparation import Pixels, Preparation
from twincaps.progress import log, progress_bar

Skipped = dict[int, str]


def prepare_samples(
    samples: Sequence[Sample], preparation: Preparation
) -> tuple[ImageSet, list[str]]:
    """The usable images, and the name and fault of each of the others."""
    shape = (len(samples), *preparation.shape)
    store, skipped = _cached(samples, preparation) if samples else (np.empty(shape, np.uint8), {})
    classes = np.array([str(sample.label) for sample in samples], dtype=object)
    groups = np.array([str(sample.group) for sample in samples], dtype=object)
    # An image with no known drawer counts as the only one by its hand.
    drawers = [-1 - row if s.drawer is None else s.drawer for row, s in enumerate(samples)]
    rows = np.arange(len(samples))
    images = ImageSet(store, rows, np.array(samples, object), classes, groups, np.array(drawers))
    return images.subset(~np.isin(rows, list(skipped))), list(skipped.values())


def prepared_again(images: ImageSet, preparation: Preparation) -> ImageSet:
    """The same images in the same order, under another preparation."""
    store, _ = _cached(list(images.samples), preparation)
    return replace(images, store=store, rows=np.arange(len(images)))


def pictures_digest(images: ImageSet) -> str:
    """Equal for sets of the same pictures in the same classes, however they are prepared."""
    key = _digest([(sample.name, sample.stamp, sample.label) for sample in images.samples])
    with suppress(OSError):
        if len(kept := (cache_folder() / f"{key}.pictures").read_text("ascii", "replace")) == 16:
            return kept
    found = _digest(sorted((str(x.label), _content(x.read())) for x in images.samples))[:16]
    with suppress(TwincapsError):
        write_whole(cache_folder() / f"{key}.pictures", found)
    return found


def _content(picture: ImageInput) -> str:
    if isinstance(picture, str | os.PathLike):
        picture = Path(expanded(picture)).read_bytes()
    content = picture if isinstance(picture, bytes) else decode(picture).tobytes()
    return hashlib.sha256(content).hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:24]


def _cached(samples: Sequence[Sample], preparation: Preparation) -> tuple[Pixels, Skipped]:
    key = _digest([repr(preparation), [(sample.name, sample.stamp) for sample in samples]])
    path = cache_folder() / f"{key}.uint8"
    shape = (len(samples), *preparation.shape)
    if found := _read(path, shape):
        return found
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _read(path, shape):  # another job may have filled it while we waited
                _write(path, samples, preparation)
    except (OSError, TwincapsError) as error:
        if not isinstance(error, OSError) and not isinstance(error.__cause__, OSError):
            raise
        log.warning(
            "Cannot write to the cache in %s, so the images stay in memory. "
            "Set TWINCAPS_CACHE to a writable folder with free space.",
            path.parent,
        )
    if found := _read(path, shape):
        return found
    skipped: Skipped = {}
    images = _prepared(samples, preparation, skipped)
    return np.fromiter(images, np.dtype((np.uint8, preparation.shape)), len(samples)), skipped


def _read(path: Path, shape: tuple[int, ...]) -> tuple[Pixels, Skipped] | None:
    """The cached array, unless it is missing or damaged."""
    try:
        index = json.loads(path.with_suffix(".json").read_bytes())
        if _checksum(path) != index["crc32"]:
            return None
        skipped = {int(row): reason for row, reason in index["skipped"].items()}
        return np.memmap(path, np.uint8, "r", shape=shape), skipped
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write(path: Path, samples: Sequence[Sample], preparation: Preparation) -> None:
    skipped: Skipped = {}
    with replacing(path) as partial, partial.open("wb") as file:
        for pixels in _prepared(samples, preparation, skipped):
            file.write(pixels.tobytes())
    index = {"crc32": _checksum(path), "skipped": skipped}
    write_whole(path.with_suffix(".json"), json.dumps(index))


def _prepared(
    samples: Sequence[Sample], preparation: Preparation, skipped: Skipped
) -> Iterator[Pixels]:
    for row, sample in enumerate(progress_bar("Preparing images", len(samples), samples)):
        try:
            yield preparation(sample.read())
        except ImageError as error:
            reason = str(error)
            skipped[row] = reason if sample.name in reason else f"{sample.name}: {reason}"
            yield np.zeros(preparation.shape, np.uint8)


def _checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            crc = zlib.crc32(block, crc)
    return crc
