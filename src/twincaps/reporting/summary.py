"""The short table that ends a run."""

from twincaps.formats.metrics import Findings, Row
from twincaps.reporting.escaping import for_terminal

SHOWN_BASELINES = {"before": "before", "pixels": "pixels", "hausdorff": "Hausdorff"}


def summary_lines(findings: Findings) -> list[list[str]]:
    """A header, then one line for each protocol and split, with the baselines beside it."""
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
                _name(row),
                f"{100 * row['accuracy']:.2f}%",
                f"{100 * row['low']:.1f} to {100 * row['high']:.1f}",
                *(f"{100 * found[0]['accuracy']:.2f}%" if found else "" for found in beside),
            ]
        )
    return lines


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
    """The model's own rows, with one point of each curve."""
    rows = [row for row in findings.select(data=..., views=...) if row["shots"] <= 1]
    points = {}
    for row in rows:
        if row["protocol"] == "between" and row["ways"] <= 20:
            points[row["data"], row["split"], row["views"]] = row
    return [row for row in rows if row["protocol"] != "between" or row in points.values()]


def _name(row: Row) -> str:
    name = str(row["protocol"])
    if name in ("within", "between"):
        name = f"{row['ways']}-way {name}"
    if name == "open_set":
        name += f", {row['ways']} known ({100 * row['false_accept']:.1f}% false accepts)"
    return name + (f", {row['views']} views" if row["views"] > 1 else "")
