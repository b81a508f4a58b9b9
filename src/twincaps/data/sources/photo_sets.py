"""The few-shot literature's photo sets. Their licences keep them from being fetched for you."""

from pathlib import Path

from twincaps.data.sources.downloads import data_folder
from twincaps.data.sources.folder import Folder
from twincaps.data.sources.manifest import Entry, read_split_lists
from twincaps.errors import TwincapsError
from twincaps.files import PathLike
from twincaps.images.listing import image_files


class MiniImageNet(Folder):
    """Vinyals et al. (2016), with the 64, 16 and 20 classes of Ravi and Larochelle (2017)."""

    def __init__(self, path: PathLike | None = None, split: str | None = None) -> None:
        super().__init__(path or data_folder() / "mini_imagenet", split=split)

    def _found(self) -> list[Entry]:
        if not (entries := read_split_lists(self.path)):
            raise TwincapsError(
                f"{self.path} has no images/ beside train.csv, val.csv and test.csv. Get the "
                "pictures from https://image-net.org (ILSVRC 2012) and the lists from "
                "https://github.com/twitter-research/meta-learning-lstm, or set data.path."
            )
        return entries


class Cub(Folder):
    """CUB-200-2011 (Wah et al. 2011), with the 100, 50 and 50 classes of Chen et al. (2019)."""

    def __init__(self, path: PathLike | None = None, split: str | None = None) -> None:
        super().__init__(path or data_folder() / "CUB_200_2011", split=split)

    def _found(self) -> list[Entry]:
        root = self.path / "images" if (self.path / "images").is_dir() else self.path
        if not (classes := sorted(root.glob("[0-9][0-9][0-9].*/"))):
            raise TwincapsError(
                f"{self.path} has no images/001.Black_footed_Albatross or the like. Unpack "
                "CUB_200_2011.tgz from https://data.caltech.edu/records/65de6-vp158 there, or set "
                "data.path."
            )
        return [Entry(x, own.name, "", _split(own)) for own in classes for x in image_files(own)]


def _split(folder: Path) -> str:
    return ("train", "validation", "train", "test")[(int(folder.name[:3]) - 1) % 4]
