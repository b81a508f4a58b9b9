"""Few-shot classifiers. Each scores a batch of episodes: (episodes, queries, ways).

One gets those of these that its parameters name:

- `references`: embeddings, (episodes, ways, shots, size)
- `queries`: embeddings, (episodes, queries, size)
- `scores`: the head's, of each query with each reference, (episodes, queries, ways, shots)
- `all_scores`: the head's, of every two images, references first, (episodes, images, images)
- `model`: the `Siamese`
"""

from collections.abc import Callable

from torch import Tensor

from twincaps.classifiers.couples import couples, nearest
from twincaps.classifiers.laplacianshot import laplacianshot
from twincaps.classifiers.logistic import logistic
from twincaps.classifiers.propagation import propagation
from twincaps.classifiers.prototype import prototype
from twincaps.classifiers.simpleshot import simpleshot
from twincaps.classifiers.tim import tim

__all__ = [
    "couples",
    "laplacianshot",
    "logistic",
    "nearest",
    "propagation",
    "prototype",
    "simpleshot",
    "tim",
]

Classifier = Callable[..., Tensor]

BUILT_IN: dict[str, Classifier] = {name: globals()[name] for name in __all__}
