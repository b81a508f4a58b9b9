"""Gather runs into one report, as a sweep does when it ends."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from twincaps.errors import Stopped
from twincaps.formats.outputs import Outputs
from twincaps.formats.run_folder import report_source, validation_score
from twincaps.jobs.follow_up import shell_command
from twincaps.jobs.loggers import wandb_settings
from twincaps.privacy import shown_overrides
from twincaps.progress import log
from twincaps.reporting.claims import verdict_lines
from twincaps.reporting.comparison import TEXT_COLUMNS, Comparison
from twincaps.reporting.grouping import group_runs
from twincaps.reporting.report import sweep_report
from twincaps.reporting.runs import Series, find_runs, title_of
from twincaps.reporting.table import Table, markdown_table
from twincaps.reporting.wandb import log_sweep


def report_sweep(folder: Path) -> None:
    remedy = f"To replace it: {shell_command('report', str(folder), '--overwrite')}"
    series, table = gather([folder], Outputs(folder, remedy=remedy, is_own=True))
    configs = [run.config for one in series for run in one.runs if run.findings]
    if logger := next(filter(None, map(wandb_settings, configs)), None):
        try:
            log_sweep(logger, series, table, folder)
        except Stopped:
            raise
        except Exception as error:
            log.warning("The summary run was not logged: %s\nRun the sweep again to log it.", error)


def gather(
    folders: Sequence[Path], outputs: Outputs, baseline: str | None = None
) -> tuple[list[Series], Table]:
    outputs.check_writable()
    series = group_runs(find_runs(folders))
    table, best = Table.of(series, title_of(series) or "Results"), _best_trial(series)
    comparison = Comparison.of(series, baseline)
    shown = shlex.join(["twincaps", "train", *shown_overrides(best)]) if best is not None else ""
    write = outputs.write_around_edits if outputs.is_own else outputs.write
    write(sweep_report(series, table, comparison, shown), report_source(folders))
    print(f"\n{table.markdown()}")
    if baseline and comparison.lines:
        print(markdown_table(comparison.lines, TEXT_COLUMNS))
    if baseline and (verdicts := verdict_lines(comparison)):
        print(markdown_table(verdicts, TEXT_COLUMNS))
    print(f"Report: {outputs.folder / 'report.html'}")
    if best is not None:
        print("The best trial, to train again and score on the test split:")
        print(shell_command("train", *best))
    return series, table


def _best_trial(series: Sequence[Series]) -> list[str] | None:
    """Its overrides, if these runs are a search."""
    trials = [run for one in series for run in one.runs if run.is_trial and run.findings]
    if not trials:
        return None
    best = max(trials, key=lambda run: validation_score(run.folder))
    return [each for each in best.config["overrides"] if not each.startswith("search=")]
