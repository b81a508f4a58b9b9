"""The whole `twincaps predict` command, on drawn glyphs."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import REHEARSAL, Comparison, median_seconds, now, python
from twincaps.data.sources.glyphs import draw_glyph

MANY = 10 if REHEARSAL else 1000


def importing_torch() -> float:
    return median_seconds(partial(python, "-c", "import torch"))


def predicting(references: int, queries: int) -> float:
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, name) for name in ("references", "queries")]
        for drawer, count in enumerate([references, min(queries, MANY)]):
            folders[drawer].mkdir()
            for number in range(count):
                draw_glyph(number, 0, drawer).save(folders[drawer] / f"{number}.png")
        repeated = folders[1:] * max(1, queries // MANY)
        command = partial(python, "-m", "twincaps", "predict", folders[0], *repeated, "--json")
        if queries == 1:
            return median_seconds(command)
        start = now()
        command()
        return now() - start


START_UP = Comparison(
    "One query against 20 references",
    {"twincaps predict": partial(predicting, 20, 1), "import torch": importing_torch},
)
MORE_QUERIES = Comparison(
    f"Queries against {MANY:,} references, one run each",
    {f"{count:,}": partial(predicting, MANY, count) for count in (MANY, 10 * MANY)},
)
