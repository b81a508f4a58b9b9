"""How well a reader learns each real book, and what each stage of its learning adds.

python -m benchmarks.reading [SET...] [--first | --stages] [--html FOLDER]

The sets are in `pages/` and `lines/` of the folder that TWINCAPS_DATA names. `--first` starts from
each class's first reference alone.
"""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.books import (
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
from twincaps.formats.network_file import save_network
from twincaps.images.listing import images_by_class
from twincaps.models import LineReader
from twincaps.models.allocator import keep_freed_memory
from twincaps.pages.learning import course, learning
from twincaps.pages.reading import peaks
from twincaps.pages.reading.spelling import Spelling

NEVER, WITHOUT_SECOND = 99, np.multiply(peaks.OPINIONS, (1, 0, 1))
# What to change, to leave a stage out.
STAGES = {
    "no learning": [(learning, "STEPS", 1)],
    "composed lines alone": [(course, "SELF_TAUGHT_FROM", NEVER)],
    "no second opinion": [(peaks, "OPINIONS", WITHOUT_SECOND)],
    "no third opinion": [(course, "is_worth_asking", lambda *_: False)],
    "no pretraining": [(peaks, "OPINIONS", WITHOUT_SECOND)],
}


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


def learnt(name: str, references: Path, **options: object) -> tuple[Reader, Score, float]:
    start = now()
    reader = learn(references, pages_of(name), DIRECTIONS.get(name), **options)
    seconds = now() - start
    return reader, scored(name, reader, Spelling(reader.labels, reader.meanings)), seconds


def marks(score: Score) -> str:
    wrong, right = (score.is_marked[own].mean() for own in (score.is_wrong, ~score.is_wrong))
    return f"marks on {wrong:.1%} of the wrong and {right:.1%} of the right"


def of_pages(name: str, references: Path) -> tuple[Reader, Score]:
    reader, score, seconds = learnt(name, references)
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


def stages(name: str, references: Path, scratch: Path) -> Iterator[str]:
    torch.manual_seed(0)
    save_network(LineReader(), untrained := scratch / "untrained.safetensors")
    for stage, changes in STAGES.items():
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(patch.object(*change))
            start = untrained if stage == "no pretraining" else None
            yield f"{stage} {learnt(name, references, line_reader=start)[1].rate:.1%}"


def measure(given: argparse.Namespace, scratch: Path) -> None:
    scores, is_usual = [], not (given.first or given.stages)
    for name in given.sets or [*PAGE_SETS, *LINE_SETS * is_usual]:
        if given.stages:
            references = references_of(name, scratch, False)
            print(f"{name:18}{', '.join(stages(name, references, scratch))}")
            continue
        if name in LINE_SETS:
            reader = of_lines(name)
        else:
            reader, score = of_pages(name, references_of(name, scratch, given.first))
            scores.append(score)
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
    parser.add_argument("--stages", action="store_true")
    parser.add_argument("--html", type=Path, help="a folder for each set's reader and its reading")
    keep_freed_memory()
    with TemporaryDirectory() as folder:
        measure(parser.parse_args(), Path(folder))
