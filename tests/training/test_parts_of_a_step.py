"""Miners and gradient accumulation, each against one plain step."""

import pytest
import torch
from lightning import Trainer
from pytorch_metric_learning.losses import TripletMarginLoss
from pytorch_metric_learning.miners import BatchHardMiner
from torch import nn

from tests.support.harness import MICRO, call, metrics
from twincaps.data import Augmentation, Dense, Glyphs, Preparation
from twincaps.models import Cosine, Siamese
from twincaps.training import CouplesDataModule, SiameseModule, constant

FRAME = Preparation("ink", 8, 8)


def parts(**settings):
    torch.manual_seed(0)
    model = Siamese("linear", FRAME, nn.Sequential(nn.Flatten(), nn.Linear(64, 6)), Cosine())
    source = Glyphs(2, 1, characters=5, drawers=4)
    data = CouplesDataModule(source, FRAME, Dense(4, 3, 4), Augmentation(degrees=15))
    return SiameseModule(model, **settings), data


def test_accumulating_gives_the_same_weights_from_smaller_batches():
    def trained(batches):
        module, data = parts(optimizer=lambda x: torch.optim.SGD(x, 0.1), scheduler=constant)
        sizes = []
        module.model.register_forward_hook(lambda _, given, __: sizes.append(len(given[0])))
        quiet = {"logger": False, "enable_checkpointing": False, "limit_val_batches": 0}
        Trainer(max_steps=3, accumulate_grad_batches=batches, **quiet).fit(module, data)
        return module.state_dict(), sizes

    (whole, large), (parted, small) = trained(1), trained(2)
    assert (large, small) == ([48] * 3, [24] * 6)
    torch.testing.assert_close(parted, whole)


def test_the_loss_counts_what_the_miner_picks():
    loss, miner = TripletMarginLoss(), BatchHardMiner()
    module, data = parts(loss=loss, miner=miner)
    batch = data.batch(data.draw(0))
    groups = zip(module(batch.images).chunk(4), batch.labels, strict=True)
    expected = sum(loss(own, labels, miner(own, labels)) for own, labels in groups) / 4
    torch.testing.assert_close(module.batch_loss(batch), expected)
    assert parts(loss=loss)[0].batch_loss(batch).item() != pytest.approx(expected.item())


def test_a_miner_from_the_config_needs_a_loss_on_embeddings():
    job = ("train", *MICRO, "trainer.max_steps=2")
    miner = "++miner={_target_:pytorch_metric_learning.miners.MultiSimilarityMiner}"
    call(*job, miner).failed(2, "A miner picks from embeddings")
    loss = "++loss={_target_:pytorch_metric_learning.losses.ProxyAnchorLoss}"
    call(*job, miner, loss, "hydra.run.dir=run").succeeded()
    assert metrics("run")["steps"] == 2
