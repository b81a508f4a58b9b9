"""The files of a workspace, which only its owner may read."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from twincaps.books.workspace.storage.database import DATABASE
from twincaps.errors import TwincapsError
from twincaps.files import clear_partials, replacing, sync
from twincaps.progress import log

LOCK, SCANS, CACHE = "workspace.lock", "scans", "workspace.cache"
SECRET, REDIRECT = "secret", "open.html"
OWN = (DATABASE, f"{DATABASE}-journal", LOCK, SCANS, CACHE, SECRET, REDIRECT)
KEPT = "[0-9a-f]" * 32


RELEASE = version("twincaps")


@dataclass(frozen=True)
class WorkspaceFolder:
    path: Path

    def prepare(self) -> None:
        database = self.path / DATABASE
        has_scans = any((self.path / SCANS).glob(f"{KEPT}*"))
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
        for folder in (self.path, self.path.absolute().parent):
            with suppress(PermissionError):  # a parent that may only be passed through
                sync(folder)

    def keep(self, content: bytes, name: str | None = None) -> str:
        """A file that a person gave. Its name comes from its content alone."""
        name = name or hashlib.sha256(content).hexdigest()[:32]
        with replacing(self.kept(name)) as partial:
            partial.touch(0o600)
            partial.write_bytes(content)
            sync(partial)
        sync(self.path / SCANS)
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

    def erase_all_but(self, scans: Collection[str], cached: Collection[str]) -> None:
        for folder, pattern, in_use in ((SCANS, f"{KEPT}*", scans), (CACHE, "*", cached)):
            for file in [
                *(self.path / folder).glob(pattern),
                *self.path.glob(f"{folder}/.*.partial*"),
            ]:
                if file.name not in in_use:
                    file.unlink(missing_ok=True)
            sync(self.path / folder)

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


def digest(*sources: object) -> str:
    """Of records, texts and numbers."""
    return hashlib.sha256(ascii((RELEASE, *sources)).encode()).hexdigest()[:24]
