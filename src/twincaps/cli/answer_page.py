"""`predict --html`: each query beside its nearest references, the least certain first."""

import bisect
from pathlib import Path

from twincaps.cli.answers import Answer, Failure, Output
from twincaps.formats.references import References
from twincaps.images.preparation import Pixels
from twincaps.reporting.html import as_picture, picture_address, write_page

MAX_SHOWN = 500


class Page(Output):
    def __init__(self, path: Path, references: References) -> None:
        self._path, self._total = path, 0
        self._references = dict(zip(references.names, references.pixels, strict=True))
        self._least_certain: list[Answer] = []
        self._failures: list[str] = []

    def write(self, answer: Answer | Failure) -> None:
        if isinstance(answer, Failure):
            self._failures.append(answer.error)
            del self._failures[MAX_SHOWN:]
        else:
            self._total += 1
            bisect.insort(self._least_certain, answer, key=lambda each: each.prediction.score)
            del self._least_certain[MAX_SHOWN:]

    def close(self) -> None:
        rows = [
            {
                "path": str(answer.query),
                "picture": _address(answer.pixels),
                "prediction": answer.prediction,
                "nearest": [
                    (m, _address(self._references[m.reference])) for m in answer.prediction.ranked
                ],
            }
            for answer in self._least_certain
        ]
        write_page(
            self._path,
            "predictions.html",
            title="Predictions",
            rows=rows,
            total=self._total,
            failures=self._failures,
        )


def _address(pixels: Pixels) -> str:
    return picture_address(
        as_picture((255 - pixels if len(pixels) == 1 else pixels).transpose(1, 2, 0))
    )
