"""The parts under a Trainer that twincaps did not set up."""

import pytest
import torch
from lightning import Callback, Trainer

import twincaps
from tests.harness import metrics
from tests.makers import tiny_model
from twincaps.data import Glyphs
from twincaps.training import CouplesDataModule, SiameseModule
from twincaps.training.fitting import compiled

SOURCE = Glyphs(2, 2, characters=5, drawers=4)


class Batches(Callback):
    def __init__(self):
        self.seen = []

    def on_train_batch_start(self, trainer, module, batch, index):
        self.seen.append(batch.indices.tolist())


def fitted(ckpt_path=None, **flags):
    module, batches = SiameseModule(tiny_model(), "bce"), Batches()
    trainer = Trainer(**flags, callbacks=[batches], logger=False, enable_progress_bar=False)
    trainer.fit(module, CouplesDataModule(SOURCE, module.model.preparation), ckpt_path=ckpt_path)
    return trainer, batches.seen


@pytest.mark.parametrize("length", [{"max_steps": 3}, {"max_epochs": 3}])
def test_a_trainer_fits_validates_and_leaves_a_checkpoint_that_loads(length):
    trainer, seen = fitted(**length)
    assert len({str(batch) for batch in seen}) == 3
    assert 0 < trainer.callback_metrics["validation/accuracy"] <= 1
    again = SiameseModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    torch.testing.assert_close(again.state_dict(), trainer.lightning_module.state_dict())
    assert again.loss is trainer.lightning_module.loss


def test_a_resumed_trainer_draws_the_batches_that_were_left():
    first, _ = fitted(max_epochs=2)
    resumed = fitted(first.checkpoint_callback.best_model_path, max_epochs=4)[1]
    assert resumed == fitted(max_epochs=4)[1][2:]


def test_a_runs_checkpoint_loads_and_evaluate_gives_its_rows(finished_run):
    module = SiameseModule.load_from_checkpoint(finished_run / "checkpoints/best.ckpt")
    settings = {"trials": 40, "protocols": ["within"], "baselines": []}
    found = twincaps.evaluate(module.model, SOURCE, ways=5, **settings)
    stored = [row for row in metrics(finished_run)["results"] if row["protocol"] == "within"]
    assert found == [row for row in stored if "baseline" not in row]
    assert module.model.training and not module.model.calibration.references
    with pytest.raises(twincaps.TwincapsError, match=r"Set evaluation\.ways=5"):
        twincaps.evaluate(finished_run / "model.safetensors", SOURCE, ways=6, **settings)


def test_with_no_compiler_a_compiled_function_still_runs():
    with torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",)}):
        assert compiled(lambda x: x.sin() + 1)(torch.zeros(2)).tolist() == [1, 1]
