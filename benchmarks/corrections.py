"""A user of `twincaps serve` corrects the most doubtful symbols of a page's first half.

python -m benchmarks.corrections FOLDER [--model FILE]

The folder is a set of pages with their true boxes, as benchmarks/scripts.py has it. Each class
starts with its first reference. The times are round trips to a real server. A correction's
includes reading the page again.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.measuring import now
from twincaps.data.sources.glyphs import draw_glyph
from twincaps.images.decoding import encoded
from twincaps.images.listing import image_files, images_by_class

CORRECTIONS, MANY_REFERENCES, TIMED = 50, 1000, 20
SAME_BOX = 0.5  # their overlap over their union

Json = dict[str, Any]


class User:
    def __init__(self, client: httpx2.Client) -> None:
        self._client, self._seen = client, 0
        self.waits: list[float] = []

    def post(self, path: str, **content: Any) -> Json:
        answer = self._client.post(path, params={"seen": self._seen}, **content)
        found = answer.raise_for_status().json() or {}
        self._seen = found.get("revision", self._seen)
        return found

    def upload(self, path: str, file: bytes, **fields: str) -> Json:
        return self.post(path, files={"file": file}, data=fields)

    def read(self) -> list[Json]:
        lines = self._client.get("pages/1").raise_for_status().json()["lines"]
        return [symbol for line in lines for symbol in line]

    def correct(self, action: str, **body: Any) -> Json:
        start = now()
        answer = self.post(f"pages/1/{action}", json=body)
        self._client.get("workspace").raise_for_status()
        self.read()
        self.waits.append(now() - start)
        return answer

    def mend_most_doubtful(self, truth: list[Json], above: float) -> None:
        """A wrong box is deleted, and the true one drawn if it is not yet confirmed."""
        symbols = self.read()
        confirmed = [each["box"] for each in symbols if each["state"] == "confirmed"]
        left = [each for each in symbols if each["box"] not in confirmed and middle(each) < above]
        box = min(left, key=lambda each: each["probability"])["box"]
        true = max(truth, key=lambda each: overlap(each["box"], box))
        held = [
            each
            for each in truth
            if box[0] < sum(each["box"][::2]) / 2 < box[2] and box[1] < middle(each) < box[3]
        ]
        if overlap(true["box"], box) < SAME_BOX or len(held) > 1:
            self.correct("delete-box", box=box)
            if not overlap(true["box"], box):
                return
            try:
                (box,) = self.correct("add-box", box=true["box"])["boxes"]
            except httpx2.HTTPStatusError:
                return
        self.correct("confirm", symbols=[(box, true["label"])])


def middle(symbol: Json) -> float:
    return (symbol["box"][1] + symbol["box"][3]) / 2


def overlap(first: list[int], second: list[int]) -> float:
    boxes = np.array([first, second])
    shared = (boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(0).prod()
    return float(shared / ((boxes[:, 2:] - boxes[:, :2]).prod(1).sum() - shared))


def summary(seconds: list[float]) -> str:
    return f"median {1000 * np.median(seconds):.0f} ms, slowest {1000 * max(seconds):.0f} ms"


@contextmanager
def served(model: str) -> Iterator[User]:
    with TemporaryDirectory() as folder:
        command = ["serve", folder, "--port=0", "--no-browser", f"--model={model}"]
        with subprocess.Popen(
            [sys.executable, "-m", "twincaps", *command], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                address = httpx2.URL(server.stdout.readline().strip())
                routes = address.join("api/")
                with httpx2.Client(base_url=routes, timeout=None, trust_env=False) as client:
                    client.get(address)  # which sets the cookie
                    yield User(client)
            finally:
                server.terminate()


def measure(user: User, folder: Path) -> None:
    page, classes = next(image_files(folder / "pages")), images_by_class(folder / "references")
    lines = json.loads((folder / "boxes" / f"{page.stem}.json").read_bytes())
    half = len(lines) // 2
    first, second = (
        [each for line in own for each in line] for own in (lines[:half], lines[half:])
    )
    boundary = np.mean([np.median([middle(each) for each in lines[n]]) for n in (half - 1, half)])

    def errors() -> float:
        found = [each["label"] for each in user.read() if middle(each) > boundary]
        return Levenshtein.distance(found, [each["label"] for each in second]) / len(second)

    for label, paths in classes.items():
        user.upload("alphabet/picture", paths[0].read_bytes(), name=f"{label}/{paths[0].name}")
    user.upload("pages", page.read_bytes(), name=page.name)
    before = errors()
    for _ in range(CORRECTIONS):
        user.mend_most_doubtful(first, boundary)
    print(
        f"Errors in the {len(second)} symbols of the second half: {before:.1%}, then {errors():.1%}"
    )
    print(f"A correction, from {len(classes)} references: {summary(user.waits)}", flush=True)

    for number in range(MANY_REFERENCES - len(classes)):
        drawing = encoded(draw_glyph(*divmod(number, 50), 0))
        user.upload("alphabet/drawing", drawing, label=f"glyph {number}")
    user.read()
    user.waits.clear()
    for _ in range(TIMED):
        user.mend_most_doubtful(first, boundary)
    print(f"With {MANY_REFERENCES:,} references or more: {summary(user.waits)}")
    user.post("ready")  # as the page does when its drawing pad opens
    waits = []
    for number in range(TIMED):
        stroke, start = encoded(draw_glyph(0, number, 1).resize((480, 480)).convert("RGBA")), now()
        user.upload("try", stroke)
        waits.append(now() - start)
    print(f"A drawn symbol, against those: {summary(waits)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="pretrained")
    given = parser.parse_args()
    with served(given.model) as person:
        measure(person, given.folder)
