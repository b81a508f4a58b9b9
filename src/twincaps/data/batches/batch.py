"""A batch: labelled images, and the couples among them."""

from dataclasses import dataclass

from torch import Tensor


def sides(items: Tensor) -> tuple[Tensor, Tensor]:
    """The two sides of each group's couples. Shape: (groups, images, ...)."""
    return items[:, 0::2], items[:, 1::2]


@dataclass
class Batch:
    """Each image is embedded once. In a group, every left image couples with every right one."""

    images: Tensor  # (groups * images, channels, height, width), in [0, 1]
    labels: Tensor  # (groups, images)
    indices: Tensor  # (groups, images), into the ImageSet
    classes: int = 1  # a group lists its images class by class
    shots: int = 1  # how many of a class's images make its prototype

    @property
    def similar(self) -> Tensor:
        """(groups, left, right). An image is never coupled with itself."""
        return _equal(self.labels) & ~_equal(self.indices)

    @property
    def different(self) -> Tensor:
        """(groups, left, right)."""
        return ~_equal(self.labels)


def _equal(values: Tensor) -> Tensor:
    left, right = sides(values)
    return left[:, :, None] == right[:, None, :]
