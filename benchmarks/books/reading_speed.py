"""What a reader costs: to read ten pages beside tesseract, and to learn 2,000 classes.

python -m benchmarks.books.reading_speed [SET...]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.books.sets import folder_of, pages_of
from benchmarks.measuring import now
from tests.support.composing import composed
from twincaps.data.sources.glyphs import draw_glyph

TWINCAPS = sys.executable, "-m", "twincaps"
CLASSES = 2000


def cost(*command: object, **environment: str) -> str:
    """Of the whole process, from its start."""
    start, quiet = now(), subprocess.DEVNULL
    process = subprocess.Popen(
        list(map(str, command)), stdout=quiet, stderr=quiet, env=os.environ | environment
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**10
    return f"{now() - start:.1f} s, {seconds:.1f} s of CPU, {megabytes:.0f} MB"


def ten_pages(name: str, scratch: Path) -> None:
    pages, reader = (pages_of(name) * 10)[:10], scratch / f"{name}.reader"
    sources = folder_of(name) / "references", "--pages", *pages_of(name)
    print(f"{name}, to learn:", cost(*TWINCAPS, "learn", *sources, "--out", reader))
    reading = *TWINCAPS, "transcribe", reader, *pages
    print("  ten pages:", cost(*reading))
    print("  on one thread:", cost(*reading, OMP_NUM_THREADS="1"), flush=True)
    if shutil.which("tesseract"):
        (listed := scratch / "pages.txt").write_text("\n".join(map(str, pages)), "utf-8")
        print("  tesseract, on one thread:", cost("tesseract", listed, "-", OMP_THREAD_LIMIT="1"))


def many_classes(scratch: Path) -> None:
    (folder := scratch / "references").mkdir()
    for number in range(CLASSES):
        draw_glyph(*divmod(number, 50), 0).save(folder / f"{number}.png")
    random = np.random.default_rng(0)
    lines = random.integers(CLASSES, size=(20, 20)).tolist()
    page, _ = composed([[draw_glyph(*divmod(n, 50), 1) for n in own] for own in lines], random)
    page.save(file := scratch / "page.png")
    learning = cost(*TWINCAPS, "learn", folder, "--pages", file, "--out", scratch / "reader")
    print(f"{CLASSES:,} classes, to learn: {learning}")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        for each in sys.argv[1:] or ["kant", "typewriter"]:
            ten_pages(each, Path(temporary))
        typed = folder_of("latin_book_hand") / "teach", "--out", Path(temporary, "typed.reader")
        print("50 typed lines, to learn:", cost(*TWINCAPS, "learn", *typed))
        many_classes(Path(temporary))
