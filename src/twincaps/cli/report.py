"""`twincaps report`."""

from argparse import Namespace
from datetime import datetime
from pathlib import Path

from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.run_folder import METRICS
from twincaps.jobs.gathering import gather


def report(arguments: Namespace) -> None:
    first, *others = arguments.folders
    is_one_sweep = not others and not (first / METRICS).exists()
    new = Path(f"outputs/report-{datetime.now():%Y%m%d-%H%M%S-%f}")
    out = arguments.out or (first if is_one_sweep else new)
    if (out / METRICS).exists():
        raise UsageError(
            f"{out} is a run's folder, with a report of its own. Choose another --out."
        )
    series, _ = gather(arguments.folders, out)
    for run in (run for one in series for run in one.runs):
        if run.problem.startswith(("failed", "unreadable")):
            raise TwincapsError(f"{run.folder} {run.problem}")
