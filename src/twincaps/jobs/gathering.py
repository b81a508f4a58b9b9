"""Gather runs into one report, as a sweep does when it ends."""

from collections.abc import Sequence
from pathlib import Path

from twincaps.formats.run_folder import validation_score
from twincaps.jobs.follow_up import shell_command
from twincaps.jobs.loggers import wandb_settings
from twincaps.reporting.dashboard import log_sweep
from twincaps.reporting.report import write_sweep_report
from twincaps.reporting.runs import Series, find_runs, group_runs
from twincaps.reporting.table import Table


def report_sweep(folder: Path) -> None:
    series, table = gather([folder], folder)
    configs = [run.config for one in series for run in one.runs if run.findings]
    if logger := next(filter(None, map(wandb_settings, configs)), None):
        log_sweep(logger, series, table, folder)


def gather(folders: Sequence[Path], out: Path) -> tuple[list[Series], Table]:
    series = group_runs(find_runs(folders))
    best = _best_trial(series)
    table = write_sweep_report(series, out, best)
    print(f"\n{table.markdown()}\nReport: {out / 'report.html'}")
    if best:
        print(f"The best trial, to train again and score on the test split:\n{best}")
    return series, table


def _best_trial(series: Sequence[Series]) -> str:
    """Its command, if these runs are a search."""
    trials = [run for one in series for run in one.runs if run.is_trial and run.findings]
    if not trials:
        return ""
    best = max(trials, key=lambda run: validation_score(run.folder))
    kept = [each for each in best.config["overrides"] if not each.startswith("search=")]
    return shell_command("train", *kept)
