"""The files of a workspace, which only its owner may read."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from twincaps.errors import TwincapsError
from twincaps.files import clear_partials, replacing
from twincaps.formats.workspace_database import DATABASE
from twincaps.progress import log

LOCK, SCANS, CACHE = "workspace.lock", "scans", "workspace.cache"
SECRET, REDIRECT = "secret", "open.html"
OWN = (DATABASE, f"{DATABASE}-journal", LOCK, SCANS, CACHE, SECRET, REDIRECT)
KEPT = "[0-9a-f]" * 32


@dataclass(frozen=True)
class Folder:
    path: Path

    def prepare(self) -> None:
        database = self.path / DATABASE
        has_scans = any((self.path / SCANS).glob(KEPT))
        if has_scans and not (database.exists() and database.stat().st_size):
            raise TwincapsError(
                f"{self.path} has scans, but its {DATABASE} is empty or missing, so a copy or "
                "the disk has failed. Restore that file, or begin again in another folder."
            )
        if not database.exists():
            database.touch(0o600)
        for name in (SCANS, CACHE):
            (self.path / name).mkdir(0o700, exist_ok=True)
        self._make_private()
        for name in ("", SCANS, CACHE):
            clear_partials(self.path / name)

    def keep(self, content: bytes) -> str:
        """A file that a person gave. Its name comes from its content alone."""
        name = hashlib.sha256(content).hexdigest()[:32]
        with replacing(self.kept(name)) as partial, partial.open("wb") as file:
            partial.chmod(0o600)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return name

    def kept(self, name: str) -> Path:
        return self.path / SCANS / Path(name).name

    def cached(self, name: str) -> Path:
        """What can be made again."""
        return self.path / CACHE / name

    def cache(self, name: str, content: bytes) -> None:
        with replacing(self.cached(name)) as partial:
            partial.touch(0o600)
            partial.write_bytes(content)

    def erase_all_but(self, in_use: set[str]) -> None:
        unused = [each for each in (self.path / SCANS).glob(KEPT) if each.name not in in_use]
        for file in [*unused, *(self.path / CACHE).glob("*")]:
            file.unlink()

    def _make_private(self) -> None:
        """A folder that holds other things too may be shared, and is left as it is."""
        folder = self.path
        is_ours = all(own.name in OWN or own.name.startswith(".") for own in folder.iterdir())
        paths = [*[folder] * is_ours, *(folder / name for name in OWN), *folder.glob(f"{SCANS}/*")]
        try:
            for path in filter(Path.exists, paths):
                path.chmod(0o700 if path.is_dir() else 0o600)
        except OSError as error:
            log.warning("Cannot keep other users out of %s: %s.", folder, error.strerror)
