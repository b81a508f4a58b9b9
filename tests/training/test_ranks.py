import os
import sys

import torch

from tests.support import ranks
from tests.support.harness import ROOT, run
from twincaps.data import Augmentation, Glyphs, Preparation
from twincaps.training import CouplesDataModule


def test_one_and_two_ranks_give_the_same_gradient_and_metrics():
    alone = ranks.measure(ranks=1)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    run(sys.executable, ranks.__file__, "two.pt", env=environment).succeeded()
    assert all(found["gradient"].norm() > 0.01 for found in alone)
    torch.testing.assert_close(torch.load("two.pt"), alone, atol=1e-5, rtol=1e-4)


def test_batches_differ_by_step_and_by_rank_and_make_up_the_global_one():
    source, preparation = Glyphs(2, 1, characters=5, drawers=4), Preparation("ink", 16, 16)
    data = CouplesDataModule(source, preparation, augmentation=Augmentation(degrees=15))
    first, second = (data.batch(data.draw(0, rank, ranks=2)).images for rank in (0, 1))
    assert not torch.allclose(first, second)
    assert not torch.allclose(first, data.batch(data.draw(1, 0, ranks=2)).images)
    torch.testing.assert_close(torch.cat([first, second]), data.batch(data.draw(0)).images)
