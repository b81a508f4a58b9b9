"""How well the lines of pages are found and ordered, beside tesseract where it is installed.

python -m benchmarks.books.layout FOLDER [--held-out] [--line-finder FILE]

The folder has each page's picture, and its true lines as PAGE, ALTO or JSON. `--held-out` takes
only the books that training on that folder holds out.
Set OMP_NUM_THREADS=1 for the time of one core.
"""

import argparse
import csv
import io
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from twincaps.books import Layouts, LineFinder
from twincaps.books.formats.layout_file import read_layout
from twincaps.books.layout.page import Scan, Segmenter
from twincaps.books.layout.scoring import Boxes, LayoutScore
from twincaps.books.network import load_network
from twincaps.images.decoding import decode


def twincaps(finder: LineFinder, picture: Path, direction: str) -> Boxes:
    page = Segmenter(finder, direction).read(Scan(decode(picture)), None, 1)
    return [line.box for line in page.lines]


def tesseract(picture: Path, direction: str) -> Boxes:
    """Its own analysis of the page. It cannot be asked for lines without reading them."""
    command = ["tesseract", picture, "-", "--psm", "3", "tsv"]
    one_core = os.environ | {"OMP_THREAD_LIMIT": "1"}
    table = subprocess.run(command, capture_output=True, text=True, check=True, env=one_core).stdout
    rows = list(csv.DictReader(io.StringIO(table), delimiter="\t", quoting=csv.QUOTE_NONE))
    keys = ("block_num", "par_num", "line_num")
    written = {tuple(map(row.get, keys)) for row in rows if (row["text"] or "").strip()}
    lines = [row for row in rows if row["level"] == "4" and tuple(map(row.get, keys)) in written]
    sides = np.reshape(
        [[row[k] for k in ("left", "top", "width", "height")] for row in lines], (-1, 2, 2)
    )
    return sides.astype(int).cumsum(1).reshape(-1, 4).tolist()


def measure(name: str, find: Callable[[Path, str], Boxes], files: list[Path]) -> None:
    scores, seconds = [], []
    for path in files:
        file = read_layout(path)
        start = time.perf_counter()
        found = np.reshape(find(file.picture, "ttb" if file.is_downwards else "ltr"), (-1, 4))
        seconds.append(time.perf_counter() - start)
        true = np.reshape([[own.min(0), own.max(0)] for own, *_ in file.entries], (-1, 4))
        sides = [1, 0, 3, 2] if file.is_downwards else [0, 1, 2, 3]
        scores.append(score := LayoutScore.of(found[:, sides], true[:, sides]))
        print(f"  {path.stem:24}F1 {score.f1:.2f}  order {score.order:.2f}  {seconds[-1]:.2f} s")
    mean = LayoutScore.mean(scores)
    print(
        f"{name}: F1 {mean.f1:.3f}, order {mean.order:.3f}, {np.mean(seconds):.2f} s a page, "
        f"over {len(files)} pages",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--line-finder")
    given = parser.parse_args()
    source = Layouts(given.folder)
    pages = source.files("validation") if given.held_out else source.files()
    measure("twincaps", partial(twincaps, load_network(LineFinder, given.line_finder)), pages)
    if shutil.which("tesseract"):
        measure("tesseract", tesseract, pages)
