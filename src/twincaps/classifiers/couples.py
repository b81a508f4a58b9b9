"""The model's own head decides, as in Koch et al. (2015)."""

from torch import Tensor

from twincaps.models.siamese import Siamese


def couples(model: Siamese, references: Tensor, queries: Tensor, scores: Tensor) -> Tensor:
    """A class's shots are pooled in the way that the head was made for."""
    if model.compares_with_prototypes and references.shape[2] > 1:
        return model.scores(queries, references.mean(2))
    return model.pooled(scores)


def nearest(scores: Tensor) -> Tensor:
    """A class scores as its best reference, which is what `Recognizer` does."""
    return scores.amax(-1)
