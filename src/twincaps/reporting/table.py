"""The accuracy table: a row for each series, then the baselines and the published figures."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from twincaps.formats.metrics import Row
from twincaps.reporting import published
from twincaps.reporting.escaping import for_markdown
from twincaps.reporting.runs import Series

TEXT_COLUMNS = ("Model", "Data", "Preparation", "Problems")
BASELINES = {
    "before": "Before fine-tuning",
    "hausdorff": "Modified Hausdorff",
    "pixels": "Nearest pixels",
    "chance": "Chance",
}
RETRIEVAL = {"Precision@1": "accuracy", "R-precision": "r_precision", "MAP@R": "map_at_r"}
# The columns before and after the accuracies.
FIRST = ("Model", "Data", "Preparation", "Seeds", "verification", "Published", "Difference")
LAST = ("Parameters", "Images seen", "Training (s)", "Problems")

Cells = dict[str, str]


@dataclass(frozen=True)
class Table:
    """`records` hold each series' numbers, with accuracies as fractions. Cells are for people."""

    title: str
    records: list[dict[str, Any]]
    cells: list[Cells]
    baselines: list[Cells]
    published: list[Cells]

    @classmethod
    def of(cls, series: Sequence[Series], title: str) -> "Table":
        records, cells = zip(*map(_row, series), strict=True)
        done = [one for one in series if one.finished]
        return cls(title, list(records), list(cells), [*_baselines(done)], [*_published(done)])

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.cells for name in row)
        others = [name for name in names if name not in FIRST + LAST]
        return [name for name in (*FIRST, *others, *LAST) if name in names]

    @property
    def accuracy_columns(self) -> list[str]:
        return [n for n in self.columns if n not in FIRST + LAST or n == "verification"]

    @property
    def lines(self) -> list[list[str]]:
        """The header, then each row."""
        return [
            self.columns,
            *(
                [row.get(name, "" if name in TEXT_COLUMNS else "–") for name in self.columns]
                for row in self.cells + self.baselines + self.published
            ),
        ]

    @property
    def caption(self) -> str:
        cells = " ".join(row.get(name, "") for row in self.cells for name in self.accuracy_columns)
        notes = {
            "Accuracy in percent.": True,
            "± is the standard deviation over seeds.": "±" in cells,
            "In brackets is the 95% interval.": "(" in cells,
            "Published: the chapter's verification accuracy, not measured here.": "Published"
            in self.columns,
            "The published rows were not measured here.": bool(self.published),
        }
        return " ".join(note for note, applies in notes.items() if applies)

    def markdown(self) -> str:
        rows = markdown_table(self.lines, TEXT_COLUMNS)
        return f"**{for_markdown(self.title)}.** {self.caption}\n\n{rows}"


def markdown_table(lines: Sequence[Sequence[str]], text_columns: Sequence[str]) -> str:
    rows = [[for_markdown(cell) for cell in line] for line in lines]
    rows.insert(1, [":--" if name in text_columns else "--:" for name in lines[0]])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _row(one: Series) -> tuple[dict[str, Any], Cells]:
    done = one.finished
    record: dict[str, Any] = {"model": one.label, "data": one.source, "seeds": len(done)}
    seeds = str(len(done)) if len(done) == len(one.runs) else f"{len(done)} of {len(one.runs)}"
    cells = {"Model": one.label, "Data": one.source, "Seeds": seeds}
    for name, rows in (_headlines(one) if done else {}).items():
        values = [row["accuracy"] for row in rows]
        spread = statistics.stdev(values) if len(values) > 1 else None
        key = name.replace(",", "").replace(" ", "_").replace("-", "_")
        record |= {key: statistics.mean(values), f"{key}_std": spread}
        cells[name] = _percent(rows) + ("" if spread is None else f" ± {100 * spread:.1f}")
        if (
            one.more_ways and rows[0].get("protocol") == "between"
        ):  # the few-shot literature gives intervals
            cells[name] += f" ({_percent(rows, 'low')}–{_percent(rows, 'high')})"
    if one.more_ways and (frame := done[0].about.get("preparation")):
        record["preparation"] = cells["Preparation"] = _frame(**frame)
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
    for key, name in zip(("parameters", "images_seen", "train_seconds"), LAST, strict=False):
        if values := [f.about[key] for f in done if f.about.get(key) is not None]:
            record[key] = statistics.mean(values)
            cells[name] = f"{record[key]:,.0f}"
    if problems := [f"{run.folder.name} {run.shown_problem}" for run in one.runs if run.problem]:
        record["problems"] = cells["Problems"] = "; ".join(problems)
    return record, cells


def _baselines(series: Sequence[Series]) -> Iterator[Cells]:
    """Once for all the series that met the same trials."""
    rows = (
        {"Model": label, "Data": one.source} | {name: _percent(r) for name, r in found.items()}
        for baseline, label in BASELINES.items()
        for one in series
        if (found := _headlines(one, baseline=baseline))
    )
    yield from {tuple(row.items()): row for row in rows}.values()


def _published(series: Sequence[Series]) -> Iterator[Cells]:
    tested = [one for one in series if one.source == "omniglot_vinyals, test" and one.more_ways]
    for name, figures in published.FEW_SHOT.items() if tested else []:
        row = {"Model": f"Published: {name}", "Data": tested[0].source}
        row["Preparation"] = _frame("raw", 28, 28)
        yield row | {_point(*point): f"{figure:.1f}" for point, figure in figures.items()}


def _headlines(one: Series, **wanted: object) -> dict[str, list[Row]]:
    found = one.by("protocol", protocol="verification", **wanted)
    found |= one.by("protocol", protocol="classification", **wanted)
    shots = max(one.by("shots", protocol="between"), default=1)
    points = {f"{one.ways}-way {kind}": (kind, one.ways, 1) for kind in ("within", "between")}
    if one.more_ways:
        del points[f"{one.ways}-way between"]
        grid = product(sorted({one.ways, *one.more_ways}), sorted({1, shots}))
        points |= {_point(*point): ("between", *point) for point in grid}
    for views in (1, 8):
        suffix = f", {views} views" if views > 1 else ""
        for name, (kind, ways, count) in points.items():
            rows = one.by("protocol", protocol=kind, ways=ways, shots=count, views=views, **wanted)
            if rows:
                found[name + suffix] = rows[kind]
        rows = one.by("protocol", protocol="official", views=views, **wanted)
        found |= {f"official{suffix}": each for each in rows.values()}
    for each in one.by("protocol", protocol="retrieval", **wanted).values():
        for name, key in RETRIEVAL.items():
            found[name] = [row | {"accuracy": row[key]} for row in each]
    if one.runs[0].is_trial and not wanted:
        scores = [{"accuracy": f.about["validation_score"]} for f in one.finished]
        found = {"search score": scores} | found
    return found


def _point(ways: int, shots: int) -> str:
    return f"{ways}-way {shots}-shot"


def _frame(kind: str, height: int, width: int, **_: object) -> str:
    return f"{kind}, {height}×{width}"


def _percent(rows: Sequence[Row], key: str = "accuracy") -> str:
    return f"{100 * statistics.mean(row[key] for row in rows):.1f}"
