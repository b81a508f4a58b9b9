"""A user's own images: class folders, group/class folders, ready-made splits, or a CSV."""

from functools import cached_property
from pathlib import Path

from twincaps.data.image_set import Sample
from twincaps.data.sources.manifest import SPLIT_NAMES, Entry, read_manifest, read_split_lists
from twincaps.data.sources.splitting import SplitSource
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.images.listing import image_files
from twincaps.progress import warn_of


class Folder(SplitSource):
    """Splits that the folder or the CSV does not give are made by class, from `split_seed`."""

    layout_hint = " in class folders. Lay it out as class/image.png or group/class/image.png"

    def __init__(
        self, path: PathLike | None, split_seed: int = 0, split: str | None = None
    ) -> None:
        if path is None:
            raise UsageError("data=folder needs data.path=FOLDER or data.path=FILE.csv.")
        self.path = Path(str(path)).expanduser()
        super().__init__(str(self.path), split_seed, split)

    def samples(self, split: str) -> list[Sample]:
        """The images that were listed under `split`. Those listed under none are in `train`."""
        return [_sample(entry) for entry in self._entries if (entry.split or "train") == split]

    def file_name(self, name: str) -> str:
        root, path = self.path.parent if self.path.is_file() else self.path, Path(name)
        if path.is_relative_to(root):
            return path.relative_to(root).as_posix()
        return super().file_name(name)

    @cached_property
    def _entries(self) -> list[Entry]:
        entries: dict[Path, Entry] = {}
        for entry in sorted(self._found()):
            if entries.setdefault(entry.path, entry) != entry:
                raise TwincapsError(
                    f"{self.path} lists {entry.path} under two labels or splits. Keep one row."
                )
        return list(entries.values())

    def _found(self) -> list[Entry]:
        if self.path.is_file():
            return read_manifest(self.path)
        return read_split_lists(self.path) or _walk(self.path)


def _walk(folder: Path) -> list[Entry]:
    found = [(path, path.relative_to(folder).parts[:-1]) for path in image_files(folder)]
    tops = {parents[0] for _, parents in found if parents}
    ready_made = all(top.lower() in SPLIT_NAMES for top in tops)
    entries, loose = [], []
    for path, parents in found:
        split = SPLIT_NAMES[parents[0].lower()] if ready_made and parents else ""
        if below := parents[ready_made:]:
            entries.append(Entry(path, below[-1], "/".join(below[:-1]), split))
        else:
            loose.append(str(path))
    warn_of(f"Skipped {len(loose):,} images that are in no class folder", loose)
    return entries


def _sample(entry: Entry) -> Sample:
    label = f"{entry.group}/{entry.label}" if entry.group else entry.label
    return Sample.of_file(entry.path, label, entry.group)
