"""How well a reader learns each real book, and what each stage of its learning adds.

python -m benchmarks.books.reading [SET...] [--few] [--stages SET...] [--html FOLDER]

The sets are in `pages/` and `lines/` of the folder that TWINCAPS_DATA names. `--few` starts from
each class's first reference alone, or from ten typed lines.
"""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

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
    typed_text,
)
from benchmarks.measuring import now, python
from twincaps import Reader, Recognizer, learn, transcribe
from twincaps.books import LineReader
from twincaps.books.learning import fine_tuning, self_training
from twincaps.books.network import load_network, save_network
from twincaps.books.spelling import Spelling
from twincaps.images.listing import image_files, images_by_class
from twincaps.models.devices import keep_freed_memory


def sources_of(name: str, scratch: Path, are_few: bool) -> list[Path]:
    if name in LINE_SETS:
        return list(image_files(folder_of(name) / "teach"))[: 10 if are_few else None]
    folder = folder_of(name) / "references"
    others = {path for own in images_by_class(folder).values() for path in own[1:] if are_few}

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [each for each in names if Path(parent, each) in others]

    return [shutil.copytree(folder, scratch / name, ignore=left_out)]


def scored(name: str, reader: Reader | Recognizer, spelling: Spelling) -> tuple[str, Score]:
    """Its errors in percent: of symbols, or of code points and of words."""
    pages, direction = pages_of(name), DIRECTIONS.get(name)
    found = [transcribe(reader, page, direction, quick=True, plain=True)[0] for page in pages]
    pairs = zip(pages, found, strict=True)
    score = Score.summed([page_score(page, own.lines, spelling) for page, own in pairs])
    rates = line_rates(pages, [own.text for own in found]) if name in LINE_SETS else [score.rate]
    return " / ".join(f"{100 * rate:.1f}" for rate in rates), score


def learnt(name: str, sources: list[Path], **options: object) -> Reader:
    options.setdefault("pages", [] if name in LINE_SETS else pages_of(name))
    return learn(sources, direction=DIRECTIONS.get(name), **options)


def stages(name: str, sources: list[Path], whole: Reader, scratch: Path) -> Iterator[str]:
    def errors(reader: Reader | None = None, **options: object) -> str:
        reader = reader or learnt(name, sources, **options)
        return scored(name, reader, reader.state.book.spelling)[0]

    yield f"without learning {errors(steps=1)}"
    torch.manual_seed(0)
    untrained = LineReader(**load_network(LineReader).architecture | {"characters": 0})
    save_network(untrained, file := scratch / "untrained.safetensors")
    with patch.multiple(fine_tuning, KEPT=1, FROZEN=()):
        yield f"without pretraining {errors(line_reader=file)}"
    if name in PAGE_SETS:
        with patch.object(self_training, "ROUNDS", (1.0,)):
            yield f"without self-training {errors()}"
    elif (more := folder_of(name) / "more").exists():
        (text := scratch / "text.txt").write_text(
            "\n".join(map(typed_text, image_files(more))), "utf-8"
        )
        yield f"with --text {errors(text=text)}"
        yield f"with --pages {errors(pages=more)}"


def measure(given: argparse.Namespace, scratch: Path) -> None:
    scores: dict[str, list[Score]] = {}
    for name in given.sets or [*PAGE_SETS, *LINE_SETS]:
        sources, start = sources_of(name, scratch, given.few), now()
        reader, seconds = learnt(name, sources), now() - start
        spelling = reader.state.book.spelling
        errors, score = scored(name, reader, spelling)
        if name in LINE_SETS:
            other, label = Reader(replace(reader.state, language=None)), "with no language model"
        else:
            other, label = Recognizer.load(), "by the first reading"
            other.add_folder(*sources)
        print(
            f"{name:18}{score.symbols:5} symbols: {errors}, and {scored(name, other, spelling)[0]} "
            f"{label}; {score.marks}; learnt in {seconds:.0f} s",
            flush=True,
        )
        scores.setdefault("lines" if name in LINE_SETS else "pages", []).append(score)
        for stage in stages(name, sources, reader, scratch) if name in given.stages else ():
            print(" ", stage, flush=True)
        if given.html:
            given.html.mkdir(parents=True, exist_ok=True)
            reader.save(file := given.html / f"{name}.reader")
            html = "--html", file.with_suffix(".html"), "--overwrite"
            python("-m", "twincaps", "transcribe", file, *pages_of(name), *html)
    for kind, own in scores.items():
        print(f"Over {len(own)} sets of {kind}: {Score.summed(own).marks}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--few", action="store_true")
    parser.add_argument("--stages", nargs="+", default=[], metavar="SET")
    parser.add_argument("--html", type=Path, help="a folder for each set's reader and its reading")
    keep_freed_memory()
    with TemporaryDirectory() as folder:
        measure(parser.parse_args(), Path(folder))
