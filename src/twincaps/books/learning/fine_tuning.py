"""The steps of gradient descent that fit a line reader and its prototypes to one book."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.books.learning.losses import placing_loss, reading_loss
from twincaps.books.reading.network import LineReader
from twincaps.books.writing.composing import Random
from twincaps.books.writing.degradation import LineBatch
from twincaps.books.writing.training_set import TrainingSet
from twincaps.models.devices import fast_precision
from twincaps.models.muon import Muon

RATE, BOOST, PROTOTYPE_RATE, WARM_UP = 1.5e-3, 3.0, 5e-3, 20
KEPT = 0.7  # of the way that the weights have gone
FROZEN = (nn.BatchNorm2d,)  # a few degraded lines would spoil its statistics


class FineTuner:
    """The learning rate falls to 0 over `steps`, whatever the training set is on the way."""

    def __init__(
        self, network: LineReader, prototypes: Tensor, steps: int, on_step: Callable[[], object]
    ) -> None:
        self.network, self._device = network, next(network.parameters()).device
        self._prototypes = nn.Parameter(functional.normalize(prototypes).to(self._device))
        self._optimizer = Muon(network.parameters(), RATE, 0.02, BOOST, fused=True)
        self._optimizer.add_param_group({"params": [self._prototypes], "lr": PROTOTYPE_RATE})
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimizer, lambda step: min((step + 1) / WARM_UP, 1 - step / steps)
        )
        self._on_step, self._start = on_step, deepcopy(network.state_dict())

    @property
    def prototypes(self) -> Tensor:
        return functional.normalize(self._prototypes.detach()).cpu()

    def train(self, training_set: TrainingSet, steps: int, random: Random) -> None:
        for layer in self.network.modules():
            layer.training = not isinstance(layer, FROZEN)
        for _ in range(steps):
            batch, real = training_set.batch(random)
            batch = LineBatch(*(own.to(self._device) for own in batch))
            with fast_precision(self._device):
                columns = self.network(batch.ink)
            loss = reading_loss(columns, batch, self._prototypes) + placing_loss(
                columns, batch, real
            )
            self._optimizer.zero_grad()
            (loss / max(1, len(batch.classes))).backward()
            self._optimizer.step()
            self._schedule.step()
            self._on_step()
        self.network.eval()

    def finish(self) -> None:
        """A few lines wear away what pretraining taught. Going back a part of the way restores it.

        Wortsman et al. (2022) call this WiSE-FT.
        """
        for name, weights in self.network.state_dict().items():
            if weights.is_floating_point():
                weights.lerp_(self._start[name], 1 - KEPT)
        self.network.zero_grad()
        self.network.half().float()  # as its file will have it
