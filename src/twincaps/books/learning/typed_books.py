"""The real lines that the line reader is pretrained on: a folder of typed lines for each book."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from joblib import Memory
from joblib.externals.loky import ProcessPoolExecutor

from twincaps._version import __version__
from twincaps.books.formats.typed_lines import TypedFiles
from twincaps.books.layout.page import Segmenter
from twincaps.books.learning.corpus import Sources, corpus_of
from twincaps.books.learning.typed_pages import typed_pages
from twincaps.books.learning.typesetting import Specimen
from twincaps.books.spelling import Spelling, runs_from_the_right
from twincaps.books.writing.composing import Random
from twincaps.books.writing.labelled_line import TypedLine
from twincaps.data.cache import cache_folder
from twincaps.errors import TwincapsError
from twincaps.images.listing import file_stamp, files_below, is_hidden
from twincaps.progress import progress_bar, warn_of

HELD_OUT_BOOK = 16  # one in so many
# A line in a mirror, or upside down, is real writing in a script that nobody has.
MIRRORED, FLIPPED = 0x110000, 0x220000  # added to its code points
NEW_SCRIPTS = 0.1  # the share of each
RAREST = 5  # a character with fewer copies gets no prototype, and stands for an unknown one


@dataclass(frozen=True, eq=False)
class TypedBook:
    lines: list[TypedLine]

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.of_texts(line.text for line in self.lines)

    @cached_property
    def direction(self) -> str:
        return "rtl" if runs_from_the_right(line.text for line in self.lines) else "ltr"

    def specimen(self, line: TypedLine, script: int) -> Specimen:
        ink, labels = line.pixels, self.spelling.as_written(line.text, self.direction)
        if script == MIRRORED:
            ink, labels = ink[:, ::-1], [*chain(*self.spelling.symbols_in(labels)[::-1])]
        elif script == FLIPPED:
            ink = ink[::-1]
        codes = [label and ord(label) + script for label in labels]
        return Specimen(ink.copy(), codes, [ord(label) + script for label in self.spelling.texts])


class TypedBooks:
    """Each subfolder of `path` is a book. A single one serves for validation too."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise TwincapsError(f"There is no folder {path}. Check data.path.")
        inside = (own for own in path.iterdir() if own.is_dir() and not is_hidden(own.name))
        self._path, self.folders = path, sorted(inside) or [path]

    def held_out(self) -> list[Path]:
        return self.folders[min(HELD_OUT_BOOK // 2, len(self.folders) - 1) :: HELD_OUT_BOOK]

    @cached_property
    def characters(self) -> list[int]:
        lines = self._splits["train"]
        counts = Counter(x for book, line in lines for x in book.spelling.labels_in(line.text) if x)
        common = [ord(label) for label, count in counts.items() if count >= RAREST]
        return [code + script for code in common for script in (0, MIRRORED, FLIPPED)]

    def count(self, split: str) -> int:
        return len(self._splits[split])

    def any_width(self, split: str, random: Random) -> int:
        widths = self._widths[split]
        return int(random.choice(widths, p=widths / widths.sum()))

    def some(self, split: str, count: int, width: int, random: Random) -> list[Specimen]:
        """Of much this width, so that a batch of them has little padding."""
        lines, widths = self._splits[split], self._widths[split]
        first, last = np.searchsorted(widths, [0.85 * width, width / 0.85])
        shares = [1 - 2 * NEW_SCRIPTS, NEW_SCRIPTS, NEW_SCRIPTS] if split == "train" else [1, 0, 0]
        scripts = random.choice([0, MIRRORED, FLIPPED], count, p=shares).tolist()
        chosen = (lines[place] for place in random.integers(first, last, count))
        return [book.specimen(line, own) for (book, line), own in zip(chosen, scripts, strict=True)]

    @cached_property
    def _widths(self) -> dict[str, np.ndarray]:
        each = self._splits.items()
        return {split: np.array([x.width for _, x in lines]) for split, lines in each}

    @cached_property
    def _splits(self) -> dict[str, list[tuple[TypedBook, TypedLine]]]:
        """From the narrowest line."""
        kept = Memory(cache_folder() / "lines", verbose=0).cache(_prepared)
        # The workers must end here. A rank's process would wait for idle ones.
        with ProcessPoolExecutor(env={"OMP_NUM_THREADS": "1"}) as pool:
            found = pool.map(kept, self.folders, map(_stamp, self.folders))
            prepared = list(progress_bar("Preparing the books", len(self.folders), found))
        warn_of("These are left out", [fault for _, faults in prepared for fault in faults])
        splits: dict[str, list[tuple[TypedBook, TypedLine]]] = {"train": [], "validation": []}
        held_out = self.held_out()
        for folder, (lines, _) in zip(self.folders, prepared, strict=True):
            book = TypedBook(lines)
            splits["validation" if folder in held_out else "train"] += [(book, x) for x in lines]
        if not (every := [*chain(*splits.values())]):
            raise TwincapsError(
                f"{self._path} has no typed lines. Give it a folder for each book, with line "
                "pictures and their .gt.txt files, or with PAGE or ALTO."
            )
        return {
            split: sorted(lines or every, key=lambda own: own[1].width)
            for split, lines in splits.items()
        }


def _stamp(folder: Path) -> Sequence[str]:
    return [__version__, *map(file_stamp, files_below(folder))]


def _prepared(folder: Path, stamp: Sequence[str]) -> tuple[list[TypedLine], list[str]]:
    """As `learn` would see its lines, and those that it would leave out. `stamp` is the cache's."""
    (files := TypedFiles()).add(folder)
    pages = typed_pages(files, Segmenter.load(None, "cpu", "ltr"), files.left_out.append)
    try:
        corpus = corpus_of(Sources("ltr", typed=pages), files.left_out.append)
    except TwincapsError as error:
        return [], [*files.left_out, f"{folder}: {error}"]
    return corpus.training_set.typed, files.left_out
