"""Omniglot as the few-shot literature splits it (Vinyals et al. 2016)."""

from dataclasses import replace
from functools import partial

from PIL import Image

from twincaps.data.image_set import Sample
from twincaps.data.source import DataSource
from twincaps.data.sources.omniglot import drawings_of
from twincaps.images.decoding import decode

VALIDATION = ("Hebrew", "Mkhedruli_(Georgian)", "Armenian", "Early_Aramaic", "Bengali")
# The evaluation alphabets are in alphabetical order, and the test classes start here.
FIRST_TEST_CLASS = "Gurmukhi/character42"


class OmniglotVinyals(DataSource):
    """1,028 characters for training, 172 for validation and 423 for test.

    With `turns`, each quarter turn of a character is a class of its own.
    """

    def __init__(self, turns: bool = True) -> None:
        self.turns = turns

    def samples(self, split: str) -> list[Sample]:
        if split == "test":
            chosen = [s for s in drawings_of("evaluation") if s.label >= FIRST_TEST_CLASS]
        elif split == "validation":
            chosen = [s for s in drawings_of("background") if s.group in VALIDATION]
        else:
            chosen = [s for s in drawings_of("background") if s.group not in VALIDATION]
            chosen += [s for s in drawings_of("evaluation") if s.label < FIRST_TEST_CLASS]
        angles = (90, 180, 270) if self.turns else ()
        return chosen + [_turned(sample, angle) for angle in angles for sample in chosen]


def _turned(sample: Sample, angle: int) -> Sample:
    names = {key: f"{getattr(sample, key)} {angle}°" for key in ("name", "label", "group")}
    return replace(sample, read=partial(_read_turned, sample, angle), **names)  # type: ignore[arg-type]


def _read_turned(sample: Sample, angle: int) -> Image.Image:
    return decode(sample.read()).rotate(angle)
