"""Results as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from twincaps.formats.metrics import QUARTERS, Findings, Row
from twincaps.formats.results import result_records
from twincaps.reporting.escaping import for_spreadsheet
from twincaps.reporting.runs import Series
from twincaps.reporting.summary import headline_rows


def as_csv(records: Sequence[dict[str, Any]], columns: Sequence[str] = ()) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, columns or list(dict.fromkeys(k for r in records for k in r)), lineterminator="\n"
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
        record
        for one in series
        for run in one.runs
        if run.findings
        for described in [run.recipe | {"code": run.code, "data_set": one.source}]
        for record in result_records(one.label, run.findings, _counted(run.findings), described)
    ]


def _counted(findings: Findings) -> list[Row]:
    """Counts for every point of every curve would make the file ten times as large."""
    rows = findings.select(split=findings.final_split)
    styles = [
        r
        for x in (None, QUARTERS[-1])
        for r in findings.select(split=findings.final_split, protocol="styles", group=x)
    ]
    return [
        r for r in headline_rows(findings) if r in rows and r["protocol"] != "open_set"
    ] + styles
