"""Write the tables, the figures and report.html, for one run or for many."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import yaml
from matplotlib.figure import Figure

from twincaps.files import write_whole
from twincaps.reporting import curves
from twincaps.reporting.html import image_address, write_page
from twincaps.reporting.latex import as_latex
from twincaps.reporting.pictures import Comparison, worst_errors
from twincaps.reporting.runs import Run, Series, group_runs, title_of
from twincaps.reporting.spreadsheets import all_rows, as_csv
from twincaps.reporting.summary import run_title, summary_lines
from twincaps.reporting.table import TEXT_COLUMNS, Table

PAPER_STYLE = {
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a user's $ is just a dollar
}
HEADINGS = {
    "search": "The search",
    "n_way": "One-shot accuracy against the number of classes",
    "n_shot": "Accuracy against the number of references",
    "alphabets": "Each alphabet",
    "mnist": "Transfer to MNIST",
    "blocks": "Block by block",
    "reliability": "How far the probabilities can be trusted",
    "trials": "Where two models disagree",
    "errors": "The worst errors",
    "training": "Training",
}


def write_run_report(run: Run) -> None:
    assert run.findings
    with matplotlib.rc_context(PAPER_STYLE):  # type: ignore[arg-type]
        figures = _charts(group_runs([run]))
        figures |= {
            "errors": worst_errors(run.findings),
            "training": curves.training(run.folder / "metrics.csv"),
        }
        pictures = _save(figures, run.folder)
    write_page(
        run.folder / "report.html",
        "report.html",
        title=run_title(run.findings),
        caption=f"{run.findings.about['parameters']:,} parameters. "
        + (
            f"{seen:,} images seen in training. "
            if (seen := run.findings.about.get("images_seen"))
            else ""
        )
        + f"{run.findings.about.get('hardware', '')}.",
        lines=summary_lines(run.findings),
        text_columns=("split", "protocol"),
        pictures=pictures,
        config=yaml.safe_dump(run.config, sort_keys=False, allow_unicode=True),
        best_trial="",
    )


def write_sweep_report(series: Sequence[Series], folder: Path, best_trial: str = "") -> Table:
    table = Table.of(series, title_of(series) or "Results")
    write_whole(folder / "table.md", table.markdown())
    write_whole(folder / "table.csv", as_csv(table.records))
    write_whole(folder / "table.tex", as_latex(table))
    write_whole(folder / "results.csv", as_csv(all_rows(series)))
    finished = [one for one in series if one.finished]
    with matplotlib.rc_context(PAPER_STYLE):  # type: ignore[arg-type]
        comparison = Comparison.of(finished)
        pictures = _save(
            _charts(finished) | {"trials": comparison.figure() if comparison else None}, folder
        )
    write_page(
        folder / "report.html",
        "report.html",
        title=table.title,
        caption=f"{table.caption} {comparison.sentence() if comparison else ''}",
        lines=table.lines,
        text_columns=TEXT_COLUMNS,
        pictures=pictures,
        config="",
        best_trial=best_trial,
    )
    return table


def _charts(series: Sequence[Series]) -> dict[str, Figure | None]:
    """A search has too many trials to tell their lines apart."""
    is_search = len(series) > 1 and all(one.runs[0].is_trial for one in series)
    charts = [curves.search] if is_search else curves.CHARTS
    return {chart.__name__: chart(series) for chart in charts}


def _save(figures: dict[str, Figure | None], folder: Path) -> dict[str, str]:
    """Write each as PNG and PDF, and return the PNGs by heading."""
    pictures = {}
    for name, figure in figures.items():
        if figure is None:
            continue
        for suffix in ("pdf", "png"):
            content = io.BytesIO()
            with warnings.catch_warnings(action="ignore"):  # of scripts that the font lacks
                figure.savefig(content, format=suffix, dpi=200)
            figure.set_layout_engine("none")  # laying out is slow, and once serves both formats
            write_whole(folder / "figures" / f"{name}.{suffix}", content.getvalue())
        pictures[HEADINGS[name]] = image_address(content.getvalue())
    return pictures
