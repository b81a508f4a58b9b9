"""The accuracy table: models, baselines and published figures down, and data sets across."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from twincaps.formats.metrics import QUARTERS, Row
from twincaps.formats.results import RECIPE
from twincaps.reporting import published
from twincaps.reporting.escaping import for_markdown
from twincaps.reporting.runs import Series, frame_name
from twincaps.reporting.summary import TRANSDUCTIVE, classifier_name, episodes_name, interval_text

RECIPE_COLUMNS = tuple(map(str.capitalize, RECIPE))
TEXT_COLUMNS = ("Model", "Classifier", "Data", *RECIPE_COLUMNS, "Problems")
BASELINES = {
    "before": "Before fine-tuning",
    "hausdorff": "Modified Hausdorff",
    "pixels": "Nearest pixels",
    "chance": "Chance",
}
RETRIEVAL = {"Precision@1": "accuracy", "R-precision": "r_precision", "MAP@R": "map_at_r"}
# The columns before and after the accuracies.
FIRST = ("Model", "Classifier", "Data", *RECIPE_COLUMNS, "Seeds")
LAST = ("Parameters", "Images seen", "Training (s)", "Problems")
BESIDE_VERIFICATION = ("Published", "Difference")

OF_SET, BY_SET = ": ", " / "

Cells = dict[str, str]


@dataclass(frozen=True)
class Table:
    """`records` hold each series' numbers, with accuracies as fractions. Cells are for people."""

    title: str
    records: list[dict[str, Any]]
    cells: list[Cells]
    baselines: list[Cells]
    published: list[Cells]
    data_sets: list[str]
    scores: tuple[str, ...] = ()  # the columns that a task of one's own logged

    @classmethod
    def of(cls, series: Sequence[Series], title: str) -> "Table":
        done = [one for one in series if one.finished]
        unlike = [key for key in RECIPE if len({x.recipe.get(key) for x in done} - {None}) > 1]
        records, cells = zip(*_rows(series, unlike), strict=True)
        parts = [list(cells), [*_baselines(done)], [*_published(done)]]
        if len(data_sets := list(dict.fromkeys(one.source for one in done))) > 1:
            parts = [_across(rows, data_sets) for rows in parts]
        scores = tuple(name for x in done for f in x.finished for name in f.about.get("scores", ()))
        return cls(title, list(records), parts[0], parts[1], parts[2], data_sets, scores)

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.cells for name in row)
        places = {source: place for place, source in enumerate(self.data_sets)}
        firsts = ("verification", *BESIDE_VERIFICATION)

        def order(name: str) -> tuple[int, int]:
            source, _, own = name.rpartition(OF_SET)
            return places.get(source, 0), firsts.index(own) if own in firsts else len(firsts)

        others = sorted((name for name in names if name not in FIRST + LAST), key=order)
        return [name for name in (*FIRST, *others, *LAST) if name in names]

    @property
    def accuracy_columns(self) -> list[str]:
        return [
            x
            for x in self.columns
            if x.rpartition(OF_SET)[2] not in FIRST + LAST + BESIDE_VERIFICATION + self.scores
        ]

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
        cells = " ".join(
            row.get(name, "")
            for row in self.cells
            for name in self.columns
            if name not in FIRST + LAST and not name.endswith(BESIDE_VERIFICATION)
        )
        notes = {
            "Accuracy in percent.": self.accuracy_columns,
            "Scores are as the module logged them.": self.scores,
            "± is the standard deviation over seeds.": "±" in cells,
            "In brackets is the 95% interval.": "(" in cells,
            "For episodes it is 1.96 standard errors, and the queries are for each class.": any(
                key.startswith("episodes_") for record in self.records for key in record
            ),
            "A transductive classifier sees the other queries.": TRANSDUCTIVE in str(self.cells),
            "Published: the chapter's verification accuracy, not measured here.": any(
                x.endswith("Published") for x in self.columns
            ),
            "The published rows were not measured here.": bool(self.published),
            "A cell with / has a value for each data set.": BY_SET in str(self.cells),
            f"Not only the models differ, but also: {', '.join(self.unlike).lower()}.": self.unlike,
        }
        return " ".join(note for note, applies in notes.items() if applies)

    @property
    def unlike(self) -> list[str]:
        """The columns of the recipe in which its models' rows differ."""
        names = (*RECIPE_COLUMNS, "Images seen")
        return [x for x in names if len({row[x] for row in self.cells if x in row}) > 1]

    def markdown(self) -> str:
        rows = markdown_table(self.lines, TEXT_COLUMNS)
        return f"**{for_markdown(self.title)}.** {self.caption}\n\n{rows}"


def markdown_table(lines: Sequence[Sequence[str]], text_columns: Sequence[str]) -> str:
    rows = [[for_markdown(cell) for cell in line] for line in lines]
    rows.insert(1, [":--" if name in text_columns else "--:" for name in lines[0]])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _rows(
    series: Sequence[Series], unlike: Sequence[str]
) -> Iterator[tuple[dict[str, Any], Cells]]:
    """One for each classifier. The first has the other protocols too."""
    episodes = [one.by("classifier", protocol="episodes") for one in series]
    points = sorted({(r["ways"], r["shots"]) for own in episodes for x in own.values() for r in x})
    is_named = any(set(own) - {"couples"} for own in episodes)
    for one, own in zip(series, episodes, strict=True):
        if not own:
            yield _row(one, _headlines(one) if one.finished else {}, unlike)
        for place, (classifier, rows) in enumerate(own.items()):
            found = _episodes(one, points, classifier=classifier)
            record, cells = _row(one, found if place else found | _headlines(one), unlike)
            named = {"classifier": classifier, "transductive": any(r["transductive"] for r in rows)}
            yield (
                {"model": one.label} | named | record,
                cells | ({"Classifier": classifier_name(rows)} if is_named else {}),
            )


def _row(
    one: Series, headlines: dict[str, list[Row]], unlike: Sequence[str]
) -> tuple[dict[str, Any], Cells]:
    done = one.finished
    record: dict[str, Any] = {"model": one.label, "data": one.source, "seeds": len(done)}
    seeds = str(len(done)) if len(done) == len(one.runs) else f"{len(done)} of {len(one.runs)}"
    cells = {"Model": one.label, "Data": one.source, "Seeds": seeds}
    for name, rows in headlines.items():
        if not rows:
            cells.setdefault(name, "–")
            continue
        first = rows[0]
        values = [row["accuracy"] for row in rows]
        spread = statistics.stdev(values) if len(values) > 1 else None
        key = name.replace(",", "").replace(" ", "_").replace("-", "_")
        if is_episodes := first.get("protocol") == "episodes":
            key = f"episodes_{first['ways']}_way_{first['shots']}_shot"
        record |= {key: statistics.mean(values), f"{key}_std": spread}
        cells[name] = _percent(rows) + ("" if spread is None else f" ± {100 * spread:.1f}")
        if len(rows) < len(done):
            cells[name] += f" from {len(rows)} of the seeds"
        if is_episodes or (one.more_ways and first.get("protocol") == "between"):
            low, high = (statistics.mean(row[end] for row in rows) for end in ("low", "high"))
            cells[name] += f" ({interval_text(low, high, between='–')})"
        if is_episodes:
            record |= {f"{key}_low": low, f"{key}_high": high, f"{key}_queries": first["queries"]}
    for name in dict.fromkeys(name for f in done for name in f.about.get("scores", ())):
        values = [f.about["scores"][name] for f in done if name in f.about.get("scores", ())]
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
        record |= {name: float(np.mean(values)), f"{name}_std": spread}
        cells[name] = f"{record[name]:.4g}" + ("" if spread is None else f" ± {spread:.2g}")
    if one.more_ways and (frame := done[0].about.get("preparation")):
        record["preparation"] = cells["Preparation"] = frame_name(**frame)
    for key in filter(one.recipe.__contains__, unlike):
        record[key] = cells[key.capitalize()] = one.recipe[key]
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


def _across(rows: Sequence[Cells], data_sets: Sequence[str]) -> list[Cells]:
    """One row for each label, with columns for each data set."""
    places = {source: place for place, source in enumerate(data_sets)}
    joined: list[Cells] = []
    labelled: dict[tuple[str, str], list[Cells]] = {}
    for row in rows:
        labelled.setdefault((row["Model"], row.get("Classifier", "")), []).append(row)
    for own in labelled.values():
        own.sort(key=lambda row: places.get(row["Data"], 0))
        joined.append(cells := {})
        for name in (*FIRST, *LAST):
            if name != "Data" and (values := [row[name] for row in own if name in row]):
                cells[name] = BY_SET.join(values) if len(set(values)) > 1 else values[0]
        for row in own:
            cells |= {row["Data"] + OF_SET + k: v for k, v in row.items() if k not in FIRST + LAST}
    return joined


def _baselines(series: Sequence[Series]) -> Iterator[Cells]:
    """Once for each data set. Where its series disagree, a row says whose it is."""
    for (baseline, label), source in product(
        BASELINES.items(), dict.fromkeys(x.source for x in series)
    ):
        rows: dict[str, Cells] = {}
        for one in (one for one in series if one.source == source):
            headlines = _headlines(one, baseline=baseline) | _episodes(one, baseline=baseline)
            found = {name: _percent(own) for name, own in headlines.items()}
            agreeing = (x for x in rows if all(rows[x].get(k, v) == v for k, v in found.items()))
            if found:
                rows.setdefault(next(agreeing, one.label), {}).update(found)
        for whose, cells in rows.items():
            yield {"Model": label + f", for {whose}" * (len(rows) > 1), "Data": source} | cells


def _published(series: Sequence[Series]) -> Iterator[Cells]:
    tested = [
        x
        for x in series
        if (x.runs[0].data, x.split) == ("omniglot_vinyals", "test")
        and x.more_ways
        and x.by("ways", protocol="between")
    ]
    for name, figures in published.FEW_SHOT.items() if tested else []:
        row = {"Model": f"Published: {name}", "Data": tested[0].source}
        row["Preparation"] = frame_name("raw", 28, 28)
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
    elif shots > 1:
        points[_point(one.ways, shots)] = "between", one.ways, shots
    for views in (1, 8):
        suffix = f", {views} views" if views > 1 else ""
        for name, (kind, ways, count) in points.items():
            rows = one.by("protocol", protocol=kind, ways=ways, shots=count, views=views, **wanted)
            if rows:
                found[name + suffix] = rows[kind]
        rows = one.by("protocol", protocol="official", views=views, **wanted)
        found |= {f"official{suffix}": each for each in rows.values()}
    for each in one.by("protocol", protocol="small_changes", **wanted).values():
        found["small changes"] = each
    for each in one.by("protocol", protocol="styles", group=QUARTERS[-1], **wanted).values():
        found["unlike hands"] = each
    for each in one.by("protocol", protocol="retrieval", **wanted).values():
        for name, key in RETRIEVAL.items():
            found[name] = [row | {"accuracy": row[key]} for row in each]
    if one.runs[0].is_trial and not wanted and one.finished[0].rows:
        scores = [{"accuracy": f.about["validation_score"]} for f in one.finished]
        found = {"search score": scores} | found
    return found


def _episodes(
    one: Series, points: Sequence[tuple[int, int]] = (), **wanted: object
) -> dict[str, list[Row]]:
    """Those of `points` that it could not sit get no rows."""
    found: dict[tuple[int, int], list[Row]] = {point: [] for point in points}
    for row in one.by("protocol", protocol="episodes", **wanted).get("episodes", []):
        found.setdefault((row["ways"], row["shots"]), []).append(row)
    return {episodes_name(rows[0]) if rows else _point(*x): rows for x, rows in found.items()}


def _point(ways: int, shots: int) -> str:
    return f"{ways}-way {shots}-shot"


def _percent(rows: Sequence[Row]) -> str:
    return f"{100 * statistics.mean(row['accuracy'] for row in rows):.1f}"
