"""Fit the reader's confidence, on the books that pretraining held out.

python -m benchmarks.books.confidence BOOKS

BOOKS is the `data.path` of pretraining. Each book is learnt from some of its lines, and the others
are read. It prints the constants of `reading/peaks.py` and `reading/line_reading.py`.
"""

import sys
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from twincaps import learn
from twincaps.books.formats.typed_lines import TypedFiles
from twincaps.books.layout.page import Segmenter
from twincaps.books.learning.typed_books import TypedBooks
from twincaps.books.learning.typed_pages import typed_pages, usable_lines, with_texts
from twincaps.books.reading.line_reading import FALSE_ACCEPTS
from twincaps.books.reading.peaks import LineView
from twincaps.books.writing.labelled_line import SPACE, UNKNOWN
from twincaps.models.devices import keep_freed_memory

FEWEST, STEPS = 68, 250  # lines of a book, and the steps that it is learnt in


def rows_of(lines: list[tuple[Path, str]], typed: int) -> np.ndarray:
    """For each symbol that is read: its evidence, and whether it is right, and untaught."""
    state = learn([path for path, _ in lines[:typed]], steps=STEPS).state
    book, segmenter, rows = state.book, Segmenter.load(None, "cpu", "ltr"), []
    pages = typed_pages(TypedFiles(lines=lines[typed:][:50]), segmenter, str)
    for line in usable_lines(with_texts(pages, book.body), book.zoom, book.spelling, str):
        (view,) = LineView.of_each([line.ink], state.network, state.prototypes)
        peaks = view.read(state.language)
        peaks, truth = peaks[peaks.classes != SPACE], book.classes_in(line.text)
        truth, labels = truth[truth != SPACE], np.tile([1, 0], (len(peaks), 1))
        for edit in Levenshtein.editops(peaks.classes.tolist(), truth.tolist()):
            if edit.tag != "insert":
                labels[edit.src_pos] = 0, edit.tag == "replace" and truth[edit.dest_pos] == UNKNOWN
        rows.append(np.c_[peaks.evidence(book.text_numbers), labels])
    return np.concatenate(rows)


def report(rows: np.ndarray) -> None:
    evidence, is_right, is_untaught = np.c_[rows[:, :-2], np.ones(len(rows))], *(rows[:, -2:].T > 0)
    signed = np.where(is_right[:, None], evidence, -evidence)
    weights = minimize(lambda own: -log_expit(signed @ own).mean(), 0 * signed[0]).x
    confidences = expit(evidence @ weights)
    print(f"{len(rows):,} symbols, {(~is_right).sum():,} wrong, {is_untaught.sum()} untaught")
    print("CALIBRATION", weights.round(2))
    for rate in FALSE_ACCEPTS[1:-1]:
        least = np.quantile(confidences[is_untaught], 1 - rate)
        wrong, right = (np.mean(confidences[own] <= least) for own in (~is_right, is_right))
        print(f"{rate:.0%} pass at {least:.2f}, which marks {wrong:.1%} wrong, {right:.1%} right")


if __name__ == "__main__":
    keep_freed_memory()
    found = []
    for folder in TypedBooks(Path(sys.argv[1])).held_out():
        (files := TypedFiles()).add(folder)
        if len(files.lines) >= FEWEST:
            found.append(rows_of(files.lines, (15, 40)[len(found) % 2]))
    report(np.concatenate(found))
