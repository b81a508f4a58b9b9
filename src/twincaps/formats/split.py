"""split.json: a run on a user's folder keeps its split, whatever becomes of the folder."""

import json
from pathlib import Path

from twincaps.data import DataSource, Folder, Preparation
from twincaps.data.image_set import ImageSet
from twincaps.data.sources.splitting import SplitRecord, SplitSource
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import write_whole
from twincaps.formats.header import check_format
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import METRICS, SPLIT
from twincaps.progress import log

FORMAT = 1


def write_split(folder: Path, record: SplitRecord) -> None:
    write_whole(folder / SPLIT, json.dumps({"format": FORMAT, "classes": record}) + "\n")


def read_split(folder: Path) -> SplitRecord:
    path = folder / SPLIT
    try:
        content = json.loads(path.read_bytes())
        check_format(path, content.get("format"), FORMAT)
        return {name: dict(pictures) for name, pictures in content["classes"].items()}
    except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise TwincapsError(
            f"{path} is damaged ({error}). Restore it, or delete it to split the data anew."
        ) from error


def restore_split(source: DataSource, run: Path) -> None:
    if isinstance(source, SplitSource) and (run / SPLIT).exists():
        source.kept_split = read_split(run)


def store_split(source: DataSource, run: Path) -> None:
    if isinstance(source, SplitSource) and not (run / SPLIT).exists():
        write_split(run, source.split_record)


def refuse_trained(images: ImageSet, run: Path) -> None:
    """A run of no steps only calibrated its model, and learnt from no picture."""
    if not (run / SPLIT).exists():
        return
    if (run / METRICS).exists() and Findings.load(run).about.get("steps") == 0:
        return
    splits = [pair for own in read_split(run).values() for pair in own.items()]
    trained = {x for x, split in splits if split == "train"}
    trained -= {x for x, split in splits if split != "train"}  # the run itself warned of those
    if seen := [
        x for x, digest in zip(images.names, images.digests, strict=True) if digest in trained
    ]:
        raise UsageError(
            f"The model was trained on {len(seen):,} of the pictures that would be scored, such as "
            f"{seen[0]}. Score other pictures, or the run's own test split: leave out data.split."
        )


def warn_if_lost(source: DataSource, run: Path, preparation: Preparation) -> None:
    """A run of the first release has only a fingerprint of its training images."""
    if isinstance(source, Folder) and not (run / SPLIT).exists() and (run / METRICS).exists():
        about = Findings.load(run).about
        then = about["data"] == "folder" and about.get("train_fingerprint")
        if then and then != source.load("train", preparation).fingerprint:
            log.warning(
                "Warning: %s is not the data that this run trained on, and the run kept no record "
                "of its split. Classes that it trained on may be among those that are tested now.",
                source.path,
            )
