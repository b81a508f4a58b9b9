"""Where data sets and decoded arrays are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from twincaps.files import expanded


def data_folder() -> Path:
    return Path(expanded(os.environ.get("TWINCAPS_DATA") or user_cache_path("twincaps") / "data"))


def cache_folder() -> Path:
    return Path(
        expanded(os.environ.get("TWINCAPS_CACHE") or user_cache_path("twincaps") / "arrays")
    )
