"""Results as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from twincaps.reporting.escaping import for_spreadsheet
from twincaps.reporting.runs import Series


def as_csv(records: Sequence[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(k for r in records for k in r)), lineterminator="\n"
    )
    writer.writeheader()
    for record in records:
        writer.writerow(
            {
                k: round(v, 5) if isinstance(v, float) else for_spreadsheet(v)
                for k, v in record.items()
            }
        )
    return text.getvalue()


def all_rows(series: Sequence[Series]) -> list[dict[str, Any]]:
    """Every result of every run: the numbers behind the table and the figures."""
    return [
        {"model": one.label, "seed": findings.about["seed"]}
        | {k: v for k, v in row.items() if k != "reliability"}
        | {"images_seen": findings.about.get("images_seen")}
        for one in series
        for findings in one.finished
        for row in findings.rows
    ]
