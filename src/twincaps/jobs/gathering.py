"""Gather runs into one report, as a sweep does when it ends."""

from collections.abc import Sequence
from pathlib import Path

from twincaps.reporting.dashboard import log_sweep
from twincaps.reporting.report import write_sweep_report
from twincaps.reporting.runs import Series, find_runs, group_runs
from twincaps.reporting.table import Table


def report_sweep(folder: Path) -> None:
    series, table = gather([folder], folder)
    loggers = [run.config.get("logger", {}) for one in series for run in one.runs if run.findings]
    if logger := next((each for each in loggers if each.get("name") == "wandb"), None):
        log_sweep(logger, series, table, folder)


def gather(folders: Sequence[Path], out: Path) -> tuple[list[Series], Table]:
    series = group_runs(find_runs(folders))
    table = write_sweep_report(series, out)
    print(f"\n{table.markdown()}\nReport: {out / 'report.html'}")
    return series, table
