"""A batch: labelled images, and the couples among them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from twincaps.errors import UsageError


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

    @classmethod
    def of_couples(cls, left: Tensor, right: Tensor, target: Tensor) -> "Batch":
        """Each couple is a group of its own."""
        target = target.flatten()
        if left.shape != right.shape or len(target) != len(left):
            raise UsageError(
                "A couple is two images of one shape and a target, but this batch has the shapes "
                f"{tuple(left.shape)}, {tuple(right.shape)} and {tuple(target.shape)}."
            )
        if ((target != 0) & (target != 1)).any():
            raise UsageError(
                "A target is 1 for a similar couple and 0 for a different one, but this batch "
                f"has {target.unique().tolist()[:5]}."
            )
        labels = torch.stack([torch.ones_like(target), target], 1).long()
        indices = torch.arange(labels.numel(), device=labels.device).view_as(labels)
        return cls(torch.stack([left, right], 1).flatten(0, 1), labels, indices)

    def couples(self) -> tuple[Tensor, Tensor, Tensor]:
        """Left and right images, (couples, channels, height, width), and 1.0 where similar."""
        similar = self.similar
        group, ours, theirs = (similar | self.different).nonzero(as_tuple=True)
        left, right = sides(self.images.unflatten(0, self.labels.shape))
        return left[group, ours], right[group, theirs], similar[group, ours, theirs].float()

    @property
    def is_listed(self) -> bool:
        """Whether each couple stands alone, with no others to be ranked against."""
        return self.labels.shape[1] == 2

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
