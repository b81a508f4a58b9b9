"""`predict --html`: each query beside its nearest references, the least certain first."""

import bisect

from twincaps.cli.answers import Answer, Failure, Output
from twincaps.formats.outputs import OutputFile
from twincaps.images.preparation import Pixels
from twincaps.models.references import References
from twincaps.privacy import file_name, names_in_common_folder, text_without_folders
from twincaps.reporting.html import as_picture, picture_address, web_page

MAX_SHOWN = 500


class AnswersPage(Output):
    def __init__(self, file: OutputFile, references: References, queries: list[str]) -> None:
        self._names = names_in_common_folder(queries)
        self._file, self._total = file, 0
        keys = zip(references.labels, references.names, strict=True)
        self._references = dict(zip(keys, references.pixels, strict=True))
        self._least_certain: list[Answer] = []
        self._failures: list[str] = []

    def write(self, answer: Answer | Failure) -> None:
        if isinstance(answer, Failure):
            self._failures.append(text_without_folders(answer.error, [answer.query.path]))
            del self._failures[MAX_SHOWN:]
        else:
            self._total += 1
            bisect.insort(self._least_certain, answer, key=lambda each: each.prediction.score)
            del self._least_certain[MAX_SHOWN:]

    def close(self) -> None:
        if not self._total:
            return
        rows = [
            {
                "path": answer.query.named(self._names),
                "picture": _address(answer.pixels),
                "prediction": answer.prediction,
                "nearest": [
                    (m, file_name(m.reference), _address(self._references[m.label, m.reference]))
                    for m in answer.prediction.ranked
                ],
            }
            for answer in self._least_certain
        ]
        page = web_page(
            "predictions.html",
            title="Predictions",
            rows=rows,
            total=self._total,
            failures=self._failures,
        )
        self._file.write(page, part=self._total if self._failures else 0)


def _address(pixels: Pixels) -> str:
    return picture_address(
        as_picture((255 - pixels if len(pixels) == 1 else pixels).transpose(1, 2, 0))
    )
