"""Snell, Swersky and Zemel (2017), Prototypical networks for few-shot learning."""

from torch import Tensor


def prototype(references: Tensor, queries: Tensor) -> Tensor:
    """The nearest mean, by Euclidean distance. A query's own length is the same for each class."""
    means = references.mean(2)
    return (2 * (means @ queries.mT) - means.square().sum(-1, keepdim=True)).mT
