"""How well a reader learns each real book, and what each stage of its learning adds.

python -m benchmarks.books.reading [SET...] [--first] [--stages SET...] [--html FOLDER]

The sets are in `pages/` and `lines/` of the folder that TWINCAPS_DATA names. `--first` starts from
each class's first reference alone.
"""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.books.sets import (
    DIRECTIONS,
    LINE_SETS,
    PAGE_SETS,
    Score,
    folder_of,
    line_rates,
    page_score,
    pages_of,
)
from benchmarks.measuring import now, python
from twincaps import Reader, Recognizer, learn, transcribe
from twincaps.books import LineReader
from twincaps.books.learning import self_training
from twincaps.books.network import save_network
from twincaps.books.reading import peaks
from twincaps.books.spelling import Spelling
from twincaps.images.listing import images_by_class
from twincaps.models.devices import keep_freed_memory

NEVER = 99  # rounds


def references_of(name: str, scratch: Path, first: bool) -> Path:
    folder = folder_of(name) / "references"
    if not first:
        return folder
    others = {path for own in images_by_class(folder).values() for path in own[1:]}

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [each for each in names if Path(parent, each) in others]

    return shutil.copytree(folder, scratch / name, ignore=left_out)


def scored(name: str, reader: Reader | Recognizer, spelling: Spelling) -> Score:
    def read(page: Path) -> Score:
        (found,) = transcribe(reader, page, DIRECTIONS.get(name), quick=True)
        return page_score(page, found.lines, spelling)

    return Score.summed([read(page) for page in pages_of(name)])


def trained(name: str, references: Path, **options: object) -> tuple[Reader, Score, float]:
    start = now()
    reader = learn(references, pages_of(name), DIRECTIONS.get(name), **options)
    seconds = now() - start
    return reader, scored(name, reader, Spelling(reader.labels, reader.meanings)), seconds


def marks(score: Score) -> str:
    wrong, right = (score.is_marked[own].mean() for own in (score.is_wrong, ~score.is_wrong))
    return f"marks on {wrong:.1%} of the wrong and {right:.1%} of the right"


def of_pages(name: str, references: Path) -> tuple[Reader, Score]:
    reader, score, seconds = trained(name, references)
    recognizer = Recognizer.load()
    recognizer.add_folder(references)
    first = scored(name, recognizer, Spelling(reader.labels, reader.meanings))
    print(
        f"{name:18}{score.symbols:5} symbols: first reading {first.rate:.1%}, reader "
        f"{score.rate:.1%}, {marks(score)}, learnt in {seconds:.0f} s"
    )
    return reader, score


def of_lines(name: str) -> Reader:
    start = now()
    reader, lines = learn(folder_of(name) / "teach"), pages_of(name)
    seconds = now() - start
    texts = [transcribe(reader, line, plain=True)[0].text for line in lines]
    points, words = line_rates(lines, texts)
    print(f"{name:18}{points:.1%} of code points, {words:.1%} of words, learnt in {seconds:.0f} s")
    return reader


def stages(name: str, references: Path, whole: Reader, scratch: Path) -> Iterator[str]:
    """The errors without each."""
    spelling = Spelling(whole.labels, whole.meanings)
    yield f"learning {trained(name, references, steps=1)[1].rate:.1%}"
    with patch.object(self_training, "PSEUDO_LABELS_FROM", NEVER):
        yield f"its own lines {trained(name, references)[1].rate:.1%}"
    alone = Reader(replace(whole.state, matcher=None))
    yield f"the matcher {scored(name, alone, spelling).rate:.1%}"
    with patch.object(peaks, "ENSEMBLE_WEIGHTS", np.multiply(peaks.ENSEMBLE_WEIGHTS, (1, 0, 1))):
        yield f"the pretrained network {scored(name, whole, spelling).rate:.1%}"
        torch.manual_seed(0)
        save_network(LineReader(), untrained := scratch / "untrained.safetensors")
        yield f"pretraining {trained(name, references, line_reader=untrained)[1].rate:.1%}"


def measure(given: argparse.Namespace, scratch: Path) -> None:
    scores = []
    for name in given.sets or [*PAGE_SETS, *LINE_SETS * (not given.first)]:
        if name in LINE_SETS:
            reader = of_lines(name)
        else:
            references = references_of(name, scratch, given.first)
            reader, score = of_pages(name, references)
            scores.append(score)
            if name in given.stages:
                print("  without", ", ".join(stages(name, references, reader, scratch)))
        if given.html:
            given.html.mkdir(parents=True, exist_ok=True)
            reader.save(file := given.html / f"{name}.reader")
            html = "--html", file.with_suffix(".html"), "--overwrite"
            python("-m", "twincaps", "transcribe", file, *pages_of(name), *html)
    if scores:
        print(f"Over {len(scores)} sets of pages: {marks(Score.summed(scores))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--first", action="store_true")
    parser.add_argument("--stages", nargs="+", default=[], metavar="SET")
    parser.add_argument("--html", type=Path, help="a folder for each set's reader and its reading")
    keep_freed_memory()
    with TemporaryDirectory() as folder:
        measure(parser.parse_args(), Path(folder))
