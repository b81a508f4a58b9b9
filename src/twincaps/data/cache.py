"""Work that is done once: prepared images, and other arrays that follow from the pictures alone."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from twincaps.data.image_set import ImageSet, Sample
from twincaps.errors import ImageError, TwincapsError
from twincaps.files import expanded, replacing, write_whole
from twincaps.images.decoding import ImageInput, decode
from twincaps.images.preparation import Pixels, Preparation
from twincaps.images.workers import portable, prepared_each
from twincaps.progress import log, progress_bar

Skipped = dict[int, str]
Rows = Callable[[Skipped], Iterable[np.ndarray]]  # it notes those that it could not make


def cache_folder() -> Path:
    return Path(
        expanded(os.environ.get("TWINCAPS_CACHE") or user_cache_path("twincaps") / "arrays")
    )


def prepare_samples(
    samples: Sequence[Sample], preparation: Preparation
) -> tuple[ImageSet, list[str]]:
    """The usable images, and the name and fault of each of the others."""
    images, skipped = prepared(listed(samples, preparation), preparation)
    return images.subset(~np.isin(images.rows, list(skipped))), list(skipped.values())


def listed(samples: Sequence[Sample], preparation: Preparation) -> ImageSet:
    """With no pixels yet, so that some can be chosen before any is read."""
    classes = np.array([str(sample.label) for sample in samples], dtype=object)
    groups = np.array([str(sample.group) for sample in samples], dtype=object)
    # An image with no known drawer counts as the only one by its hand.
    drawers = [-1 - row if s.drawer is None else s.drawer for row, s in enumerate(samples)]
    store, rows = np.empty((0, *preparation.shape), np.uint8), np.arange(len(samples))
    return ImageSet(store, rows, np.array(samples, object), classes, groups, np.array(drawers))


def prepared(images: ImageSet, preparation: Preparation) -> tuple[ImageSet, Skipped]:
    """The same images in the same order, and the fault of each that is blank for want of pixels."""
    samples = list(images.samples)
    store, skipped = kept_array(
        [repr(preparation), identity(images)],
        (len(samples), *preparation.shape),
        np.uint8,
        partial(_prepared, samples, preparation),
    )
    return replace(images, store=store, rows=np.arange(len(samples))), skipped


def identity(images: ImageSet) -> list[tuple[str, str]]:
    return [(sample.name, sample.stamp) for sample in images.samples]


def pictures_digest(images: ImageSet) -> str:
    """Equal for sets of the same pictures in the same classes, however they are prepared."""
    key = _digest([(sample.name, sample.stamp, sample.label) for sample in images.samples])
    with suppress(OSError):
        if len(kept := (cache_folder() / f"{key}.pictures").read_text("ascii", "replace")) == 16:
            return kept
    found = _digest(sorted((str(x.label), content_digest(x.read())) for x in images.samples))[:16]
    with suppress(TwincapsError):
        write_whole(cache_folder() / f"{key}.pictures", found)
    return found


def content_digest(picture: ImageInput) -> str:
    if isinstance(picture, str | os.PathLike):
        picture = Path(expanded(picture)).read_bytes()
    content = picture if isinstance(picture, bytes) else decode(picture).tobytes()
    return hashlib.sha256(content).hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:24]


def kept_array(
    key: object, shape: tuple[int, ...], kind: type[np.generic], rows: Rows
) -> tuple[np.ndarray, Skipped]:
    """The array under `key`. One process makes it from `rows`, and any others wait for that."""
    path = cache_folder() / f"{_digest(key)}.{np.dtype(kind).name}"
    if not shape[0]:
        return np.empty(shape, kind), {}
    if found := _read(path, shape, kind):
        return found
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _read(path, shape, kind):  # another job may have filled it while we waited
                _write(path, rows)
    except (OSError, TwincapsError) as error:
        if not isinstance(error, OSError) and not isinstance(error.__cause__, OSError):
            raise
        log.warning(
            "Cannot write to the cache in %s, so the images stay in memory. "
            "Set TWINCAPS_CACHE to a writable folder with free space.",
            path.parent,
        )
    if found := _read(path, shape, kind):
        return found
    skipped: Skipped = {}
    return np.fromiter(rows(skipped), np.dtype((kind, shape[1:])), shape[0]), skipped


def _read(
    path: Path, shape: tuple[int, ...], kind: type[np.generic]
) -> tuple[np.ndarray, Skipped] | None:
    """The cached array, unless it is missing or damaged."""
    try:
        index = json.loads(path.with_suffix(".json").read_bytes())
        if _checksum(path) != index["crc32"]:
            return None
        skipped = {int(row): reason for row, reason in index["skipped"].items()}
        return np.memmap(path, kind, "r", shape=shape), skipped
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write(path: Path, rows: Rows) -> None:
    skipped: Skipped = {}
    with replacing(path) as unfinished, unfinished.open("wb") as file:
        for row in rows(skipped):
            file.write(row.tobytes())
    index = {"crc32": _checksum(path), "skipped": skipped}
    write_whole(path.with_suffix(".json"), json.dumps(index))


def _prepared(
    samples: Sequence[Sample], preparation: Preparation, skipped: Skipped
) -> Iterator[Pixels]:
    each = prepared_each(preparation, map(_picture, samples), len(samples))
    for row, found in enumerate(progress_bar("Preparing images", len(samples), each)):
        if isinstance(found, ImageError):
            name, reason = samples[row].name, str(found)
            skipped[row] = reason if name in reason else f"{name}: {reason}"
        yield np.zeros(preparation.shape, np.uint8) if row in skipped else found


def _picture(sample: Sample) -> ImageInput | ImageError:
    try:
        return portable(sample.read())
    except ImageError as error:
        return error


def _checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            crc = zlib.crc32(block, crc)
    return crc
