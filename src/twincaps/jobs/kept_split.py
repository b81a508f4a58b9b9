"""A run on a user's folder keeps its split, whatever becomes of the folder."""

from pathlib import Path

from twincaps.data import DataSource, Folder, Preparation
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import METRICS, SPLIT
from twincaps.formats.split import read_split, write_split
from twincaps.progress import log


def restore(source: DataSource, run: Path) -> None:
    if isinstance(source, Folder) and (run / SPLIT).exists():
        source.kept_split = read_split(run)


def store(source: DataSource, run: Path) -> None:
    if isinstance(source, Folder) and not (run / SPLIT).exists():
        write_split(run, source.split_record)


def warn_if_lost(source: DataSource, run: Path, preparation: Preparation) -> None:
    """A run of the first release has only a fingerprint of its training images."""
    if isinstance(source, Folder) and not (run / SPLIT).exists() and (run / METRICS).exists():
        then = Findings.load(run).about.get("train_fingerprint")
        if then and then != source.load("train", preparation).fingerprint:
            log.warning(
                "Warning: %s is not the data that this run trained on, and the run kept no record "
                "of its split. Classes that it trained on may be among those that are tested now.",
                source.path,
            )
