"""split.json: which of a user's classes a run trained, validated and tested on."""

import json
from pathlib import Path

from twincaps.data.sources.split_record import SplitRecord
from twincaps.errors import TwincapsError
from twincaps.files import write_whole
from twincaps.formats.run_folder import SPLIT
from twincaps.formats.versions import check_format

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
