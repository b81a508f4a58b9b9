"""What a data set must provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from twincaps.data.cache import listed, prepared
from twincaps.data.image_set import ImageSet, Sample
from twincaps.errors import TwincapsError
from twincaps.images.preparation import Preparation

SPLITS = ("train", "validation", "test")


class DataSource(ABC):
    """A data set. Subclass it, and implement `samples`."""

    synthetic = False
    keeps_last_checkpoint = False
    has_official_runs = False

    @abstractmethod
    def samples(self, split: str) -> Sequence[Sample]:
        """The images of `train`, `validation` or `test`."""

    def file_name(self, name: str) -> str:
        """A sample's name in a report, which shows no folder outside the data set."""
        return "/".join(Path(name).parts[-2:]) if Path(name).is_absolute() else name

    def load(self, split: str, preparation: Preparation) -> ImageSet:
        return self.with_pixels(self.listed(split, preparation), preparation)

    def listed(self, split: str, preparation: Preparation) -> ImageSet:
        """A split's usable images. Until `with_pixels`, they may have only their classes."""
        return listed(self.samples(split), preparation)

    def with_pixels(self, images: ImageSet, preparation: Preparation) -> ImageSet:
        images, skipped = prepared(images, preparation)
        if skipped:
            raise TwincapsError(
                f"{len(skipped)} images cannot be used. Mend or replace the data set. "
                f"The first is {next(iter(skipped.values()))}."
            )
        return images
