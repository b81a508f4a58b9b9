import csv
from pathlib import Path

import pytest
import torch

from tests.support.makers import tiny_model
from twincaps.data import Glyphs
from twincaps.errors import TwincapsError
from twincaps.evaluation.held_out import one_shot_scores
from twincaps.evaluation.scoring import ModelScorer, embed_images
from twincaps.evaluation.verification import fit_logistic, judged_right, summary
from twincaps.formats.checkpoint import read_checkpoint
from twincaps.formats.run_folder import BEST, LAST
from twincaps.models.muon import orthogonalised
from twincaps.training import CouplesDataModule, SiameseModule
from twincaps.training.callbacks import Monitor
from twincaps.training.checkpoints import Checkpoints
from twincaps.training.scheduled import SCORE
from twincaps.training.trainer import TrainerSettings, new_trainer


class Worsening(SiameseModule):
    def judge(self, embeddings, held_out):
        return {"accuracy": 1 / (1 + self.global_step)}


def fitted(module, steps=6, **options):
    data = CouplesDataModule(Glyphs(2, 2, characters=5, drawers=4), module.model.preparation)
    checkpoints = Checkpoints(Path(), Monitor(), **options)
    trainer = new_trainer(TrainerSettings(steps, 3, precision="32-true"), 0, checkpoints)
    with checkpoints.resuming(trainer, module) as last:
        trainer.fit(module, data, ckpt_path=last, weights_only=True)
    return checkpoints


@pytest.mark.parametrize(
    ("options", "best"), [({}, 2), ({"keep_last": True}, 6), ({"start_competes": True}, 0)]
)
def test_with_a_worsening_metric_last_is_still_the_last_step(options, best):
    module = Worsening(tiny_model())
    assert fitted(module, **options).best.step == best
    assert [read_checkpoint(path)["global_step"] for path in (BEST, LAST)] == [best, 6]
    torch.testing.assert_close(module.state_dict(), read_checkpoint(BEST)["state_dict"])
    with Path("metrics.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file) if row[SCORE]] == ["2", "4", "6"]


def test_torchmetrics_agrees_with_the_evaluation():
    module = SiameseModule(tiny_model())
    fitted(module, steps=1)
    model, held_out = module.model.eval(), module.trainer.datamodule.validation
    scorer = ModelScorer(model, [embed_images(model, held_out.images)])
    scores = one_shot_scores(scorer, held_out.verification)
    scale, offset = fit_logistic(scores)
    expected = summary(scores)["auroc"], judged_right(scale * scores + offset).mean()
    found = [
        module.trainer.callback_metrics[f"validation/{key}"] for key in ("auroc", "verification")
    ]
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_damaged_checkpoint_is_named_and_left_alone():
    fitted(SiameseModule(tiny_model()), steps=1)
    LAST.write_bytes(cut := LAST.read_bytes()[:500])
    with pytest.raises(TwincapsError, match=r"last\.ckpt is missing or damaged"):
        fitted(SiameseModule(tiny_model()))
    assert LAST.read_bytes() == cut


def test_muon_steps_along_the_polar_factor():
    matrix = torch.randn(16, 72) * torch.logspace(0, 1, 16)[:, None]
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    found = u.T @ orthogonalised(matrix[None])[0].float() @ v.T
    torch.testing.assert_close(found, torch.eye(16), atol=0.4, rtol=0)
