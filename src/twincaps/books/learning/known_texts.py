"""The text of the books that the line reader was pretrained on, for a book of their language."""

import lzma
from collections.abc import Iterable

import numpy as np

from twincaps.books.network import WEIGHTS

FILE = WEIGHTS / "texts.txt.xz"  # an empty line parts the books
MOST, BUCKETS = 200_000, 2**20  # characters that are taken, and hashes of three


def kindred_lines(lines: Iterable[str]) -> list[str]:
    """Of the books whose runs of three characters are most typical of these lines."""
    books = lzma.decompress(FILE.read_bytes()).decode().split("\n\n")
    own, *runs = map(_runs, [" ".join(lines), *books])
    shares = [
        np.bincount(x, minlength=BUCKETS) / max(1, len(x)) for x in (own, np.concatenate(runs))
    ]
    scores = np.array([np.log1p(shares[0][x] / shares[1][x]).mean() for x in runs])
    best = np.argsort(-scores)[: np.count_nonzero(scores > scores.max() / 2)]
    taken = best[np.cumsum([len(books[number]) for number in best]) < MOST]
    return [line for number in taken for line in books[number].splitlines()]


def _runs(text: str) -> np.ndarray:
    codes = np.frombuffer(text.replace("\n", " ").encode("utf-32-le"), "<u4").astype(np.int64)
    return (codes[:-2] * 1_000_003 + codes[1:-1] * 7919 + codes[2:]) % BUCKETS
