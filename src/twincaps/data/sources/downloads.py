"""Fetch a data set's file on first use."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from twincaps.errors import TwincapsError
from twincaps.files import expanded
from twincaps.progress import log

RETRIES = 2


def data_folder() -> Path:
    return Path(expanded(os.environ.get("TWINCAPS_DATA") or user_cache_path("twincaps") / "data"))


@dataclass(frozen=True)
class Download:
    url: str
    md5: str

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[1]

    def fetch(self, folder: Path) -> Path:
        """The file in `folder`, downloaded if need be.

        One that is already there may have been packed again, so its reader checks its contents.
        """
        path = folder / self.name
        if path.exists():
            return path
        import pooch

        log.info("Downloading %s", self.url)
        pooch.get_logger().setLevel("WARNING")
        try:
            # pooch checks a temporary file beside the target, then renames it.
            pooch.create(
                folder,
                base_url="",
                registry={self.name: f"md5:{self.md5}"},
                urls={self.name: self.url},
                retry_if_failed=RETRIES,
            ).fetch(self.name, progressbar=sys.stderr.isatty())
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise TwincapsError(
                f"Could not download {self.name} ({cause}). Try again, or get it from {self.url} "
                f"and put it in {folder}. TWINCAPS_DATA names the folder of data sets."
            ) from error
        return path

    def damaged(self, path: Path, cause: object) -> TwincapsError:
        return TwincapsError(
            f"{path} is damaged or incomplete: {cause}. Delete it so that it is downloaded "
            f"again, or replace it from {self.url}."
        )
