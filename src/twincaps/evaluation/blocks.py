"""Open up a Stacked CapsNet: what each block adds to its output."""

from collections.abc import Iterator

import torch
from torch import Tensor

from twincaps.data.image_set import ImageSet
from twincaps.models.encoders.stacked import Stacked
from twincaps.models.siamese import EMBEDDING_BATCH, Siamese


@torch.no_grad()
def block_by_block(model: Siamese, images: ImageSet) -> Iterator[tuple[str, float, Tensor]]:
    """Each block's name, its share of the output, and the embeddings if the stack ended there.

    A share is the block's projection on the sum, so the shares add up to 1.
    """
    encoder = model.encoder
    if not isinstance(encoder, Stacked):
        return
    found = torch.cat(
        [encoder.detections(model.as_input(c)) for c in images.chunks(EMBEDDING_BATCH)]
    )
    total = found.sum(1, keepdim=True)
    shares = (found * total).sum((0, 2)) / total.square().sum()
    for name, share, so_far in zip(
        encoder.block_names, shares, found.cumsum(1).unbind(1), strict=True
    ):
        yield name, float(share), encoder.read_out(so_far)
