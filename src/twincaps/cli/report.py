"""`twincaps report`, and the report that ends a sweep."""

from argparse import Namespace
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from twincaps.errors import TwincapsError, UsageError
from twincaps.reporting.dashboard import log_sweep
from twincaps.reporting.report import write_sweep_report
from twincaps.reporting.runs import Series, find_runs, group_runs
from twincaps.reporting.table import Table
from twincaps.run_folder import METRICS


def report(arguments: Namespace) -> None:
    first, *others = arguments.folders
    is_one_sweep = not others and not (first / METRICS).exists()
    new = Path(f"outputs/report-{datetime.now():%Y%m%d-%H%M%S-%f}")
    out = arguments.out or (first if is_one_sweep else new)
    if (out / METRICS).exists():
        raise UsageError(
            f"{out} is a run's folder, with a report of its own. Choose another --out."
        )
    series, _ = _gather(arguments.folders, out)
    for run in (run for one in series for run in one.runs):
        if run.problem.startswith(("failed", "unreadable")):
            raise TwincapsError(f"{run.folder} {run.problem}")


def report_sweep(folder: Path) -> None:
    series, table = _gather([folder], folder)
    loggers = [run.config.get("logger", {}) for one in series for run in one.runs if run.findings]
    if logger := next((each for each in loggers if each.get("name") == "wandb"), None):
        log_sweep(logger, series, table, folder)


def _gather(folders: Sequence[Path], out: Path) -> tuple[list[Series], Table]:
    series = group_runs(find_runs(folders))
    table = write_sweep_report(series, out)
    print(f"\n{table.markdown()}\nReport: {out / 'report.html'}")
    return series, table
