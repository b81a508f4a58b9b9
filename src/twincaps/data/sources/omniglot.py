"""Omniglot (Lake, Salakhutdinov and Tenenbaum 2015), from its archives or unpacked folders."""

import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from twincaps.data.image_set import Sample
from twincaps.data.source import DataSource
from twincaps.data.sources.downloads import Download, data_folder
from twincaps.errors import UsageError
from twincaps.images.listing import file_stamp, is_hidden

HOME = "https://raw.githubusercontent.com/brendenlake/omniglot/master/python"
DOWNLOADS = {
    name.rsplit("/")[-1]: Download(f"{HOME}/{name}.zip", md5)
    for name, md5 in {
        "images_background": "68d2efa1b9178cc56df9314c21c6e718",
        "images_evaluation": "6b91aef0f799c5bb55b94e3f2daec811",
        "images_background_small1": "e704a628b5459e08445c13499850abc4",
        "images_background_small2": "b75a71a51d3b13f821f212756fe481fd",
        "one-shot-classification/all_runs": "e8996daecdf12afeeb4a53a179f06b19",
    }.items()
}
CHARACTERS = {
    "background": 964,
    "evaluation": 659,
    "background_small1": 136,
    "background_small2": 156,
}
DRAWERS = RUNS = RUN_WAYS = 20
VALIDATION_ALPHABETS = ("Armenian", "Bengali", "Grantha", "Mkhedruli_(Georgian)")
QUERY_DRAWER, REFERENCE_DRAWER = 0, 1

DRAWING = re.compile(r"([^/]+)/(character\d+)/\d+_(\d\d)\.png$")
RUN_FILE = re.compile(r"run\d\d/(class_labels\.txt|test/item\d\d\.png|training/class\d\d\.png)$")
UNREADABLE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


class Omniglot(DataSource):
    """Trains on `background`, validates on whole alphabets of it, and tests on `evaluation`.

    A five-alphabet set trains on all five and keeps its last checkpoint, so that the validation
    alphabets only calibrate it.
    """

    has_official_runs = True

    def __init__(
        self,
        background: str = "background",
        validation_alphabets: Sequence[str] = VALIDATION_ALPHABETS,
    ) -> None:
        if background not in CHARACTERS or background == "evaluation":
            raise UsageError(
                f"Cannot train on {background!r}. "
                "Use background, background_small1 or background_small2."
            )
        self.background = background
        self.validation_alphabets = set(validation_alphabets)
        self.keeps_last_checkpoint = background != "background"
        self._drawings: dict[str, list[Sample]] = {}

    def samples(self, split: str) -> list[Sample]:
        if split == "test":
            return list(self._drawings_of("evaluation"))
        if split == "official":
            return _official_runs()
        if split == "train":
            drawings = self._drawings_of(self.background)
            return [sample for sample in drawings if sample.group not in self.validation_alphabets]
        drawings = self._drawings_of("background")
        alphabets = {sample.group for sample in drawings}
        if unknown := self.validation_alphabets - alphabets:
            raise UsageError(
                f"Omniglot has no background alphabet {', '.join(sorted(unknown))}. "
                f"Choose from {', '.join(sorted(alphabets))}."
            )
        return [sample for sample in drawings if sample.group in self.validation_alphabets]

    def _drawings_of(self, part: str) -> list[Sample]:
        if part not in self._drawings:
            self._drawings[part] = drawings_of(part)
        return self._drawings[part]


def parse_run_labels(run: str, content: bytes) -> dict[str, str]:
    """Each of a run's queries, with its true reference."""
    words = content.decode("utf-8-sig").split()
    answers = dict(zip(words[::2], words[1::2], strict=False))
    numbers = range(1, RUN_WAYS + 1)
    queries = {f"{run}/test/item{number:02}.png" for number in numbers}
    references = {f"{run}/training/class{number:02}.png" for number in numbers}
    if len(words) != 2 * RUN_WAYS or set(answers) != queries or set(answers.values()) != references:
        raise ValueError(f"{run}/class_labels.txt does not pair its 20 items with its 20 classes")
    return answers


class _Member(NamedTuple):
    read: Callable[[], bytes]
    stamp: str


def drawings_of(part: str) -> list[Sample]:
    samples = []
    for name, member in _members(f"images_{part}", DRAWING, CHARACTERS[part] * DRAWERS)[1].items():
        alphabet, character, file = name.split("/")
        label, drawer = f"{alphabet}/{character}", int(file[-6:-4])
        samples.append(Sample(name, label, member.read, member.stamp, alphabet, drawer))
    return samples


def _official_runs() -> list[Sample]:
    """A run is a group, and each of its classes has one query and one reference."""
    path, members = _members("all_runs", RUN_FILE, RUNS * (2 * RUN_WAYS + 1))
    samples = []
    for run in (f"run{number:02}" for number in range(1, RUNS + 1)):
        try:
            answers = parse_run_labels(run, members[f"{run}/class_labels.txt"].read())
            for query, reference in sorted(answers.items()):
                for name, drawer in ((query, QUERY_DRAWER), (reference, REFERENCE_DRAWER)):
                    samples.append(Sample(name, reference, *members[name], run, drawer))
        except (ValueError, KeyError) as error:
            raise DOWNLOADS["all_runs"].damaged(path, error) from error
    return samples


def _members(name: str, pattern: re.Pattern[str], count: int) -> tuple[Path, dict[str, _Member]]:
    """The files that match, keyed by the match, wherever a repacking has put them."""
    download, folder = DOWNLOADS[name], data_folder() / "omniglot"
    if (folder / name).is_dir() and not (folder / download.name).exists():
        path = folder / name
        found = {
            file.relative_to(path).as_posix(): _Member(file.read_bytes, file_stamp(file))
            for file in path.rglob("*.*")
        }
    else:
        path = download.fetch(folder)
        found = _archived(path, download)
    members = {
        match[0]: member
        for file, member in found.items()
        if (match := pattern.search(file)) and not any(map(is_hidden, file.split("/")))
    }
    if len(members) != count:
        raise download.damaged(path, f"it has {len(members):,} of the {count:,} files")
    return path, dict(sorted(members.items()))


def _archived(path: Path, download: Download) -> dict[str, _Member]:
    def read(info: zipfile.ZipInfo) -> bytes:
        try:
            return archive.read(info)
        except UNREADABLE as error:
            raise download.damaged(path, error) from error

    try:
        archive = zipfile.ZipFile(path)
    except UNREADABLE as error:
        raise download.damaged(path, error) from error
    return {i.filename: _Member(partial(read, i), str(i.CRC)) for i in archive.infolist()}
