"""The accuracy table: mean ± standard deviation over seeds, as Markdown, CSV and LaTeX."""

import csv
import io
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from twincaps.formats.metrics import Row
from twincaps.reporting import published
from twincaps.reporting.escaping import for_latex, for_markdown, for_spreadsheet
from twincaps.reporting.runs import Series

CAPTION = (
    "Accuracy in percent, mean ± standard deviation over seeds. "
    "Published: the chapter's verification accuracy, not measured here."
)
TEXT_COLUMNS = ("Model", "Data", "Problems")


@dataclass(frozen=True)
class Table:
    """`records` hold numbers, with accuracies as fractions. `cells` are for people."""

    title: str
    records: list[dict[str, Any]]
    cells: list[dict[str, str]]

    @classmethod
    def of(cls, series: Sequence[Series], title: str) -> "Table":
        records, cells = zip(*map(_row, series), strict=True)
        return cls(title, list(records), list(cells))

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.cells for name in row)
        place = {"Published": 1, "Difference": 1, "Parameters": 3, "Training (s)": 3, "Problems": 4}
        first = ("Model", "Data", "Seeds", "verification")
        return sorted(names, key=lambda name: 0 if name in first else place.get(name, 2))

    @property
    def lines(self) -> list[list[str]]:
        """The header, then each row."""
        blank = {name: "" if name in TEXT_COLUMNS else "–" for name in self.columns}
        return [self.columns, *(list((blank | row).values()) for row in self.cells)]

    @property
    def caption(self) -> str:
        return CAPTION if "Published" in self.columns else CAPTION.split(" Published")[0]

    def markdown(self) -> str:
        lines = [[for_markdown(cell) for cell in line] for line in self.lines]
        lines.insert(1, [":--" if name in TEXT_COLUMNS else "--:" for name in self.columns])
        rows = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"**{for_markdown(self.title)}.** {self.caption}\n\n{rows}"

    def latex(self) -> str:
        header, *rows = (" & ".join(map(for_latex, line)) + r" \\" for line in self.lines)
        alignment = "".join("l" if name in TEXT_COLUMNS else "r" for name in self.columns)
        return "\n".join(
            [
                r"\begin{table}  % needs \usepackage{booktabs}",
                rf"\centering\small\caption{{{for_latex(f'{self.title}. {self.caption}')}}}",
                rf"\begin{{tabular}}{{{alignment}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                *(r"\end{tabular}", r"\end{table}", ""),
            ]
        )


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
        for one in series
        for findings in one.finished
        for row in findings.rows
    ]


def _row(one: Series) -> tuple[dict[str, Any], dict[str, str]]:
    done = one.finished
    record: dict[str, Any] = {"model": one.label, "data": one.source, "seeds": len(done)}
    seeds = str(len(done)) if len(done) == len(one.runs) else f"{len(done)} of {len(one.runs)}"
    cells = {"Model": one.label, "Data": one.source, "Seeds": seeds}
    for name, rows in (_headlines(one) if done else {}).items():
        values = [row["accuracy"] for row in rows]
        mean = statistics.mean(values)
        spread = statistics.stdev(values) if len(values) > 1 else None
        key = name.replace(",", "").replace(" ", "_").replace("-", "_")
        record |= {key: mean, f"{key}_std": spread}
        cells[name] = f"{100 * mean:.1f}" + ("" if spread is None else f" ± {100 * spread:.1f}")
    if (
        "verification" in record
        and one.has_published_figures
        and one.model in published.VERIFICATION
    ):
        figure, band = published.VERIFICATION[one.model]
        record |= {"published": figure / 100, "difference": record["verification"] - figure / 100}
        cells |= {
            "Published": f"{figure} ± {band}",
            "Difference": f"{100 * record['difference']:+.1f}",
        }
    if done:
        record["parameters"] = done[0].about["parameters"]
        cells["Parameters"] = f"{record['parameters']:,}"
    if seconds := [
        f.about["train_seconds"] for f in done if f.about.get("train_seconds") is not None
    ]:
        record["train_seconds"] = statistics.mean(seconds)
        cells["Training (s)"] = f"{record['train_seconds']:,.0f}"
    if problems := [
        f"{run.folder.name} {run.problem.splitlines()[0]}" for run in one.runs if run.problem
    ]:
        record["problems"] = cells["Problems"] = "; ".join(problems)
    return record, cells


def _headlines(one: Series) -> dict[str, list[Row]]:
    found = one.by("protocol", protocol="verification")
    found |= one.by("protocol", protocol="classification")
    for views in (1, 8):
        suffix = f", {views} views" if views > 1 else ""
        for protocol in ("within", "between"):
            rows = one.by("protocol", protocol=protocol, ways=one.ways, shots=1, views=views)
            found |= {f"{one.ways}-way {protocol}{suffix}": each for each in rows.values()}
        found |= {
            f"official{suffix}": each
            for each in one.by("protocol", protocol="official", views=views).values()
        }
    return found
