"""Print `predict`'s answers: columns for people, JSON lines or CSV for programs."""

import csv
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from twincaps.images.preparation import Pixels
from twincaps.recognition.index import Prediction
from twincaps.reporting.escaping import for_spreadsheet, for_terminal


@dataclass(frozen=True)
class Query:
    """Only a file of several pages has page numbers."""

    path: str
    page: int | None

    def __str__(self) -> str:
        return f"{self.path}, page {self.page}" if self.page else self.path

    def named(self, names: Mapping[str, str]) -> str:
        return str(replace(self, path=names[self.path]))

    def record(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Answer:
    query: Query
    pixels: Pixels
    prediction: Prediction

    def record(self) -> dict[str, Any]:
        ranked = [match._asdict() for match in self.prediction.ranked]
        return self.query.record() | vars(self.prediction) | {"ranked": ranked}


@dataclass(frozen=True)
class Failure:
    query: Query
    error: str
    is_refusal: bool = False  # it could be read, but its results may not be written

    def record(self) -> dict[str, Any]:
        return self.query.record() | {"error": self.error}


class Output:
    def write(self, answer: Answer | Failure) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Called once every query has been answered."""


class JsonLines(Output):
    def write(self, answer: Answer | Failure) -> None:
        print(json.dumps(answer.record()), flush=True)


class Csv(Output):
    COLUMNS = (
        *("path", "label", "score", "probability", "known", "reference", "ranked"),
        *("error", "page"),
    )

    def __init__(self) -> None:
        sys.stdout.reconfigure(newline="")  # type: ignore[union-attr]
        self._writer = csv.DictWriter(sys.stdout, self.COLUMNS)
        self._writer.writeheader()

    def write(self, answer: Answer | Failure) -> None:
        record = answer.record()
        if "ranked" in record:
            record["ranked"] = json.dumps(
                [match["label"] for match in record["ranked"]], ensure_ascii=False
            )
        self._writer.writerow({key: for_spreadsheet(value) for key, value in record.items()})
        sys.stdout.flush()


class Columns(Output):
    def __init__(self, labels: Sequence[str], paths: Sequence[str]) -> None:
        self._widths = [
            min(60, max(len(text) for text in ["label", *column])) for column in (paths, labels)
        ]
        self._print("query", "label", "known", "probability", "score", "next")

    def write(self, answer: Answer | Failure) -> None:
        if isinstance(answer, Answer):
            best = answer.prediction
            others = ", ".join(f"{match.label} {match.score:.1f}" for match in best.ranked[1:])
            known = "yes" if best.known else "no"
            self._print(
                str(answer.query),
                best.label,
                known,
                f"{best.probability:.3f}",
                f"{best.score:.1f}",
                others,
            )

    def _print(
        self, path: str, label: str, known: str, probability: str, score: str, others: str
    ) -> None:
        names = f"{path:{self._widths[0]}}  {label:{self._widths[1]}}"
        line = f"{names}  {known:5}  {probability:>11}  {score:>6}  {others}"
        print(for_terminal(line.rstrip()), flush=True)
