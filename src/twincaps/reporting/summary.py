"""The short table that ends a run."""

import math
from collections import defaultdict
from collections.abc import Sequence

from twincaps.formats.metrics import Findings, Row
from twincaps.reporting.escaping import for_terminal

SHOWN_BASELINES = {"before": "before", "pixels": "pixels", "hausdorff": "Hausdorff"}
TRANSDUCTIVE = " (transductive)"


def summary_lines(findings: Findings) -> list[list[str]]:
    """A header, then one line for each protocol and split, with the baselines beside it."""
    if scores := findings.about.get("scores"):  # of a task that meets no trials
        return [
            ["split", "score", "value"],
            *([*k.rpartition("/")[::2], f"{v:.4g}"] for k, v in scores.items()),
        ]
    rows = headline_rows(findings)
    shown = [name for name in SHOWN_BASELINES if findings.select(baseline=name)]
    lines = [
        ["split", "protocol", "accuracy", "95% interval", *(SHOWN_BASELINES[n] for n in shown)]
    ]
    for row in rows:
        same = {key: row[key] for key in ("data", "split", "protocol", "ways", "shots", "views")}
        beside = [findings.select(**same, baseline=name) for name in shown]
        lines.append(
            [
                row["split"] if row["data"] == findings.about["data"] else row["data"],
                protocol_name(row),
                f"{100 * row['accuracy']:.2f}%",
                interval_text(row["low"], row["high"]),
                *(f"{100 * found[0]['accuracy']:.2f}%" if found else "" for found in beside),
            ]
        )
    return lines


def interval_text(low: float, high: float, sign: str = "", between: str = " to ") -> str:
    """In percent. One that rounding would close is rounded outwards."""
    ends = [round(1000 * low), round(1000 * high)]
    if ends[0] == ends[1]:
        ends = [math.floor(1000 * low), math.ceil(1000 * high)]
    return between.join(f"{end / 10:{sign}.1f}" for end in ends)


def summary_text(findings: Findings) -> str:
    lines = summary_lines(findings)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = [
        "  ".join(
            f"{cell:{'<' if i < 2 else '>'}{widths[i]}}" for i, cell in enumerate(line)
        ).rstrip()
        for line in lines
    ]
    return "\n".join([for_terminal(run_title(findings)), *table])


def run_title(findings: Findings) -> str:
    about = findings.about
    title = (
        f"{about['model']} on {about['data']}{' (synthetic data)' * bool(about.get('synthetic'))}"
    )
    if about.get("train_seconds") is not None:
        title += f", trained in {about['train_seconds']:.0f} s"
    return title


def headline_rows(findings: Findings) -> list[Row]:
    """The model's own rows, with the points of each curve that were asked for."""
    rows, about = findings.select(data=..., views=...), findings.about
    within = [row["ways"] for row in rows if row["protocol"] == "within"]
    ways = about.get("ways", max([20, *within]))
    most: dict[tuple[str, str, int], tuple[int, int]] = defaultdict(lambda: (1, 1))
    for row in rows:
        if row["protocol"] == "between" and row["ways"] <= ways:
            curve = row["data"], row["split"], row["views"]
            most[curve] = max(most[curve][0], row["ways"]), max(most[curve][1], row["shots"])

    def is_shown(row: Row) -> bool:
        ways, shots = most[row["data"], row["split"], row["views"]]
        return row["ways"] in (ways, *about.get("more_ways", [])) and row["shots"] in (1, shots)

    rows = [row for row in rows if row["protocol"] != "styles"]  # which as a whole is `within`
    return [row for row in rows if row["protocol"] != "between" or is_shown(row)]


def final_metrics(findings: Findings) -> dict[str, float]:
    """For loggers. The validation score is the kept checkpoint's, which a sweep searches on."""
    if scores := findings.about.get("scores"):
        return {f"final/{name}": score for name, score in scores.items()}
    found = {}
    for row in headline_rows(findings):
        section = row["split"] if row["data"] == findings.about["data"] else row["data"]
        is_further = row["protocol"] in ("between", "episodes") and row[
            "ways"
        ] in findings.about.get("more_ways", [])
        key = row["protocol"] + f"_{row['ways']}" * (row["protocol"] == "open_set" or is_further)
        key += "".join(f"_{row[more]}_{more}" for more in ("shots", "views") if row[more] > 1)
        key += f"/{row['classifier']}" if "classifier" in row else ""
        found[f"final/{section}/{key}"] = row["accuracy"]
    if "validation_score" in findings.about:
        found["validation/accuracy"] = findings.about["validation_score"]
    return found


def protocol_name(row: Row) -> str:
    name = str(row["protocol"])
    if name in ("within", "between"):
        name = f"{row['ways']}-way {name}"
    if name.startswith("episodes/"):  # as a comparison names it
        return f"{episodes_name(row)}, {name.partition('/')[2]}"
    if name == "episodes":
        return episodes_name(row) + (f", {classifier_name([row])}" if "classifier" in row else "")
    if name == "open_set":
        name += f", {row['ways']} known ({100 * row['false_accept']:.1f}% false accepts)"
    if name == "retrieval" and "map_at_r" in row:
        name = (
            f"Precision@1 (R-precision {100 * row['r_precision']:.1f}%, "
            f"MAP@R {100 * row['map_at_r']:.1f}%)"
        )
    return name + "".join(f", {row[more]} {more}" for more in ("shots", "views") if row[more] > 1)


def episodes_name(row: Row) -> str:
    name = f"{row['ways']}-way {row['shots']}-shot"
    if queries := row.get("queries"):
        name += f", {queries} {'uneven ' * row['uneven']}{'query' if queries == 1 else 'queries'}"
    return name


def classifier_name(rows: Sequence[Row]) -> str:
    return str(rows[0]["classifier"]) + TRANSDUCTIVE * any(row.get("transductive") for row in rows)
