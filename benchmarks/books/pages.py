"""Symbol errors on composed pages, of the first reading and of a reader that has learnt each.

python -m benchmarks.books.pages [print] [scribe] [hands]

benchmarks/books/reading.py has the real pages.
"""

import string
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from rapidfuzz.distance import Levenshtein
from scipy import ndimage

from benchmarks.measuring import REHEARSAL, Comparison, now, python
from tests.support.composing import FONTS, composed, own_crop, photographed, printed
from twincaps import Recognizer, transcribe
from twincaps.data import Omniglot
from twincaps.images.decoding import decode
from twincaps.models.devices import keep_freed_memory

TEXT = """\
Jackdaws love my big sphinx of quartz, or so Queen Zenobia wrote.
How vexingly quick daft zebras jump. Few Others would Care to.
Sixty zippers were quickly picked from the woven jute bag, Sir.
We promptly judged antique ivory buckles for the next Prize.
"""
LETTERS = string.ascii_letters + ".,"
FACES = ("DejaVuSans", "DejaVuSerif", "STIXGeneral", "cmss10")
OTHER_FACE = dict(zip(FACES, ("cmss10", "STIXGeneral", "DejaVuSerif", "DejaVuSans"), strict=True))
SYMBOLS, IN_A_LINE = 100, 20
BOTH = "first reading {:.1%}, reader {:.1%}"
# 100 letters of four scripts.
LARGE_ALPHABET = [
    chr(first + step) for first in (0x10D0, 0x561, 0x2D30, 0x3B1) for step in range(25)
]


def error_rates(recognizer: Recognizer, picture: Image.Image, truth: list[str]) -> list[float]:
    pages = [transcribe(recognizer, picture, quick=quick)[0] for quick in (True, False)]
    labels = [[symbol.label for line in page.lines for symbol in line.symbols] for page in pages]
    return [Levenshtein.distance(found, truth) / len(truth) for found in labels]


def in_lines(pictures: list[Image.Image], length: int = IN_A_LINE) -> list[list[Image.Image]]:
    return [pictures[start : start + length] for start in range(0, len(pictures), length)]


def omniglot(scribe: bool) -> str:
    """A page for each alphabet. A scribe copies one drawing, with a hand's small changes."""
    random, rates = np.random.default_rng(0), []
    alphabets: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for sample in Omniglot().samples("validation"):
        alphabets[sample.group][sample.label].append(sample.read)
    for classes in alphabets.values():
        draw = partial(_drawing, classes, random, scribe)
        recognizer, truth = Recognizer.load(), random.choice(list(classes), SYMBOLS).tolist()
        for label in classes:
            recognizer.add(label, draw(label, 0))
        pictures = [draw(label, random.integers(1, 20)) for label in truth]
        alone = [each.label for each in recognizer.predict(pictures, top=1)]
        page, _ = composed(in_lines(pictures), random)
        rates.append((*error_rates(recognizer, page, truth), np.mean(np.array(alone) != truth)))
    return (BOTH + ", and {:.1%} by predict on the true crops").format(*np.mean(rates, 0))


def _drawing(
    classes: dict[str, list], random: np.random.Generator, scribe: bool, label: str, drawer: int
) -> Image.Image:
    drawing = decode(classes[label][0 if scribe else drawer]()).convert("L")
    if not scribe:
        return drawing
    shape = np.array(drawing.size)
    wobble = ndimage.gaussian_filter(random.normal(0, 1, (2, *shape)), 10, axes=(1, 2))
    places = np.indices(shape) + 2 * wobble / wobble.std()
    shaken = Image.fromarray(
        ndimage.map_coordinates(np.asarray(drawing), places, order=1, cval=255)
    )
    return shaken.rotate(random.normal(0, 4), Image.Resampling.BILINEAR, fillcolor=255)


def print_in(face: str, references: str | None) -> str:
    recognizer, font = Recognizer.load(), FONTS / f"{face}.ttf"
    if references:
        recognizer.add_font(FONTS / f"{references}.ttf", LETTERS)
    for letter in "" if references else LETTERS:
        recognizer.add(letter, own_crop(letter, font, 48))
    page = photographed(printed(TEXT, font, 48, shift=2), 1.5, np.random.default_rng(0))
    return BOTH.format(*error_rates(recognizer, page, list("".join(TEXT.split()))))


def transcribing(pages: int) -> float:
    random = np.random.default_rng(0)
    lines = random.choice(LARGE_ALPHABET, (2 if REHEARSAL else 30, 10, 5))
    text = "\n".join(" ".join(map("".join, line)) for line in lines)
    with TemporaryDirectory() as folder:
        photographed(printed(text, size=48, shift=2), 1, random).save(page := Path(folder, "p.jpg"))
        font = FONTS / "DejaVuSans.ttf", "--characters", "".join(LARGE_ALPHABET)
        start = now()
        python("-m", "twincaps", "transcribe", "--quick", *font, *[page] * pages)
        return now() - start


COMPARISON = Comparison(
    "twincaps transcribe --quick, on pages of 1,500 symbols against 100 classes, one run each",
    {f"{count} of them": partial(transcribing, count) for count in (1, 4)},
)

if __name__ == "__main__":
    keep_freed_memory()
    wanted = sys.argv[1:] or ["print", "scribe", "hands"]
    for name in FACES * ("print" in wanted):
        print(f"{name}, from its own crops:", print_in(name, None))
        print(f"{name}, from {OTHER_FACE[name]}:", print_in(name, OTHER_FACE[name]), flush=True)
    if "scribe" in wanted:
        print("One scribe's copies of validation drawings:", omniglot(scribe=True), flush=True)
    if "hands" in wanted:
        print("Validation drawings by many hands:", omniglot(scribe=False))
