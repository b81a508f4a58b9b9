"""The tables, the figures and report.html, for one run or for many."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import yaml
from matplotlib.figure import Figure

from twincaps.files import write_whole
from twincaps.privacy import without_folders
from twincaps.reporting import claims, comparison, curves, embeddings, mistakes
from twincaps.reporting.grouping import group_runs
from twincaps.reporting.html import image_address, web_page
from twincaps.reporting.latex import as_latex
from twincaps.reporting.mistakes import Disagreement, worst_errors
from twincaps.reporting.runs import Run, Series
from twincaps.reporting.spreadsheets import all_rows, as_csv
from twincaps.reporting.summary import run_title, summary_lines
from twincaps.reporting.table import TEXT_COLUMNS, Table

Files = dict[str, str | bytes]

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
CHARTS = (
    *curves.CHARTS,
    claims.small_changes,
    claims.styles,
    embeddings.embedding_map,
    embeddings.poses,
)
HEADINGS = {
    "search": "The search",
    "n_way": "One-shot accuracy against the number of classes",
    "n_shot": "Accuracy against the number of references",
    "alphabets": "Each alphabet",
    "mnist": "Transfer to MNIST",
    "small_changes": "Small changes",
    "styles": "Alike and unlike hands",
    "embedding_map": "A map of the embeddings",
    "poses": "How capsules follow a drawing's pose",
    "blocks": "Block by block",
    "reliability": "How far the probabilities can be trusted",
    "trials": "Where two models disagree",
    "errors": "The worst errors",
    "training": "Training",
}


def write_run_report(run: Run) -> None:
    assert run.findings
    series, about = group_runs([run]), run.findings.about
    with matplotlib.rc_context(PAPER_STYLE):  # type: ignore[arg-type]
        figures = _charts(series) | {
            "errors": worst_errors(run.findings),
            "training": curves.training(run.folder / "metrics.csv", run.config["task"]["monitor"])
            if "task" in run.config
            else None,
        }
        seen = about.get("images_seen")
        files = _with_page(
            series,
            figures,
            title=run_title(run.findings),
            caption=f"{about['parameters']:,} parameters. "
            + (f"{seen:,} images seen in training. " if seen else "")
            + f"{about.get('hardware', '')}.",
            lines=summary_lines(run.findings),
            text_columns=("split", "protocol", "score"),
            config=yaml.safe_dump(without_folders(run.config), sort_keys=False, allow_unicode=True),
        )
    for name, content in files.items():
        write_whole(run.folder / name, content)


def sweep_report(
    series: Sequence[Series], table: Table, compared: comparison.Comparison, best_trial: str
) -> Files:
    finished = [one for one in series if one.finished]
    columns = compared.columns
    differences = [{key: getattr(each, key) for key in columns} for each in compared.differences()]
    with matplotlib.rc_context(PAPER_STYLE):  # type: ignore[arg-type]
        disagreement = Disagreement.of(finished)
        return {
            "table.md": table.markdown(),
            "table.csv": as_csv(table.records),
            "table.tex": as_latex(table),
            "results.csv": as_csv(all_rows(series)),
            "comparison.csv": as_csv(differences, columns),
        } | _with_page(
            finished,
            _charts(finished) | {"trials": disagreement.figure() if disagreement else None},
            title=table.title,
            caption=table.caption,
            lines=table.lines,
            text_columns=TEXT_COLUMNS + comparison.TEXT_COLUMNS,
            differences=compared.lines,
            verdicts=claims.verdict_lines(compared),
            best_trial=best_trial,
        )


def _charts(series: Sequence[Series]) -> dict[str, Figure | None]:
    """A search has too many trials to tell their lines apart."""
    is_search = len(series) > 1 and all(one.runs[0].is_trial for one in series)
    charts = [curves.search] if is_search else CHARTS
    return {chart.__name__: chart(series) for chart in charts}


def _with_page(
    series: Sequence[Series], figures: dict[str, Figure | None], **values: object
) -> Files:
    """Each figure as PNG and PDF, the failed trials, and report.html."""
    files: Files = {}
    pictures = {}
    for name, figure in figures.items():
        if figure is None:
            continue
        for suffix in ("pdf", "png"):
            content = io.BytesIO()
            with warnings.catch_warnings(action="ignore"):  # of scripts that the font lacks
                figure.savefig(content, format=suffix, dpi=200)
            figure.set_layout_engine("none")  # laying out is slow, and once serves both formats
            files[f"figures/{name}.{suffix}"] = content.getvalue()
        pictures[HEADINGS[name]] = image_address(content.getvalue())
    if any("failed.files" in each.arrays for one in series for each in one.finished):
        columns = ("model", "seed", "split", *mistakes.COLUMNS)
        files["failed_trials.csv"] = as_csv(mistakes.failed_trials(series), columns)
    confusions = {name: mistakes.confusions(one) for name, one in curves.named(series).items()}
    values = {"config": "", "best_trial": "", "differences": [], "verdicts": []} | values
    page = web_page("report.html", pictures=pictures, confusions=confusions, **values)
    return files | {"report.html": page}
