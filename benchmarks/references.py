"""A Recognizer with ever more references, a class each: drawn glyphs, as PIL images."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import REHEARSAL, Comparison, median_seconds, now
from twincaps import Recognizer
from twincaps.data.sources.glyphs import draw_glyph

COUNTS, QUERIES = ((10, 250), 5) if REHEARSAL else ((100, 1000, 10_000), 1000)
ALPHABET = 50  # characters


def one_query(references: int) -> float:
    """Half of the queries show no class. The other times are of one run each."""
    drawings = [draw_glyph(*divmod(number, ALPHABET), 0) for number in range(references)]
    spread = (2 * references * query // QUERIES for query in range(QUERIES))
    queries = [draw_glyph(*divmod(number, ALPHABET), 1) for number in spread]
    recognizer, start = Recognizer.load(), now()
    for label, drawing in enumerate(drawings):
        recognizer.add(str(label), drawing)
    adding = now() - start
    del drawings
    with TemporaryDirectory() as folder:
        recognizer.save(Path(folder, "saved.safetensors"))
        start = now()
        recognizer = Recognizer.load(Path(folder, "saved.safetensors"))
    loaded = now()
    recognizer.predict(queries[0], top=3)
    first = now() - loaded
    seconds = median_seconds(partial(recognizer.predict, queries[0], top=3), calls=20)
    same = sum(
        recognizer.predict(query, top=3)[0].label == recognizer.predict(query)[0].label
        for query in queries
    )
    print(
        f"    adding {adding:.3g} s, loading {loaded - start:.3g} s, first query {first:.3g} s; "
        f"{same:,} of {QUERIES:,} get the full search's label",
        flush=True,
    )
    return seconds


COMPARISON = Comparison(
    "One query with top=3, by the number of references",
    {f"{count:,}": partial(one_query, count) for count in COUNTS},
)
