"""Wang et al. (2019), SimpleShot: revisiting nearest-neighbor classification, arXiv 1911.04623."""

from torch import Tensor
from torch.nn.functional import normalize


def simpleshot(references: Tensor, queries: Tensor) -> Tensor:
    """The nearest mean direction, after centring. A query's own length changes no answer.

    The paper centres on the training classes. A model file has none, so the references stand in.
    """
    centre = references.mean((1, 2))[:, None]
    means = normalize(normalize(references - centre[:, None], dim=-1).mean(2), dim=-1)
    return (means @ queries.mT - means @ centre.mT).mT
