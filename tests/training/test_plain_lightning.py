"""The parts under a Trainer that twincaps did not set up."""

import csv
from functools import partial
from pathlib import Path

import pytest
import torch
from lightning import Callback, Trainer
from torch.utils.data import DataLoader, TensorDataset

import twincaps
from tests.support.harness import MICRO, call, metrics
from tests.support.makers import tiny_model
from tests.support.parts import LearnedMargin
from twincaps.data import Augmentation, Dense, Glyphs, Listed
from twincaps.training import CouplesDataModule, SiameseModule
from twincaps.training.callbacks import Compiling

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
        Compiling().setup(None, module := torch.nn.Softsign(), "fit")
        assert module(torch.ones(2)).tolist() == [0.5, 0.5]


def quiet(**flags):
    return Trainer(**flags, logger=False, enable_progress_bar=False, enable_model_summary=False)


def data_for(model, *arguments):
    data = CouplesDataModule(SOURCE, model.preparation, *arguments)
    data.setup("fit")
    return data


@pytest.mark.parametrize(("couples", "count"), [(Listed(16), 16), (Dense(2, 3, 2), 18)])
def test_with_no_trainer_a_batch_shows_its_couples(couples, count):
    data = data_for(tiny_model(), couples)
    left, right, target = next(iter(data.train_dataloader())).couples()
    assert left.shape == right.shape == (count, 1, 16, 16) and set(target.tolist()) == {0, 1}
    everything = torch.tensor(data.images.pixels()).flatten(1) / 255
    ours, theirs = (torch.cdist(side.flatten(1), everything).argmin(1) for side in (left, right))
    assert target.tolist() == (data.images.classes[ours] == data.images.classes[theirs]).tolist()


def test_the_loaders_work_alone_before_and_after_a_fit():
    model = tiny_model()
    data = data_for(model, Listed(8), Augmentation(degrees=15))
    loader = data.train_dataloader()
    first, second = ([batch.indices.tolist() for batch in loader] for _ in range(2))
    assert len(first) == len(loader) == 3 and first != second
    batches = Batches()
    quiet(max_epochs=2, callbacks=[batches]).fit(SiameseModule(model), data)
    assert batches.seen == first + second
    assert next(iter(data.train_dataloader())).indices.tolist() == first[0]
    for held_out in (data.val_dataloader(), data.test_dataloader()):
        assert next(iter(held_out)).couples()[2].tolist() == [1, 0] * 32


def test_the_module_gives_embeddings_and_logits_when_called_and_under_predict():
    module = SiameseModule(tiny_model()).eval()
    left, right = torch.rand(2, 5, 1, 16, 16)
    embeddings, logits = module(left), module(left, right)
    assert embeddings.shape == (5, module.model.embedding_size)
    torch.testing.assert_close(logits, module.model.scores(embeddings, module(right)).diagonal())
    torch.testing.assert_close(module.model(left, right), logits)
    labels = torch.ones(5)
    for items, expected in [
        (left, embeddings),
        (TensorDataset(left, labels), embeddings),
        (TensorDataset(left, right), logits),
        (TensorDataset(left, right, labels), logits),
    ]:
        found = quiet().predict(module, DataLoader(items, batch_size=2))
        torch.testing.assert_close(torch.cat(found), expected)
    data = data_for(module.model)
    assert len(torch.cat(quiet().predict(module, data))) == len(SOURCE.samples("test"))


def my_couples(model):
    return TensorDataset(*next(iter(data_for(model, Listed(32)).train_dataloader())).couples())


def test_the_default_module_learns_from_a_users_dataloader():
    module = SiameseModule(tiny_model())
    loader = DataLoader(my_couples(module.model), batch_size=32)
    trainer = quiet(max_epochs=60, check_val_every_n_epoch=60)
    (before,) = trainer.test(module, loader, verbose=False)
    trainer.fit(module, loader, loader)
    assert before["test/verification"] < 0.8
    assert trainer.callback_metrics["validation/verification"] > 0.95


@pytest.mark.parametrize(
    ("loss", "change", "cause"),
    [
        ("softmax", lambda *couples: couples, 'Use loss="bce"'),
        ("bce", lambda left, right, target: (left, right, 2 * target - 1), "0 for a different"),
        ("bce", lambda left, right, target: (left[:, 0], right[:, 0], target), "1, 16, 16"),
        ("bce", lambda left, right, target: (left, target), "left, right, target"),
    ],
)
def test_couples_that_would_teach_nothing_are_refused(loss, change, cause):
    module = SiameseModule(tiny_model(), loss)
    couples = TensorDataset(*change(*my_couples(module.model).tensors))
    with pytest.raises(twincaps.TwincapsError, match=cause):
        quiet(max_steps=1).fit(module, DataLoader(couples, batch_size=32))


def test_a_transform_of_one_argument_changes_the_batches():
    model = tiny_model()
    plain, flipped = (data_for(model, Dense(), way) for way in (None, lambda x: x.flip(-1)))
    first, second = (next(iter(data.train_dataloader())).images for data in (plain, flipped))
    torch.testing.assert_close(first.flip(-1), second)
    quiet(max_steps=1).fit(SiameseModule(model), flipped)


@pytest.mark.parametrize("length", [{"max_steps": 3}, {"max_epochs": 3}])
def test_overfit_batches_repeats_one(length):
    seen = fitted(overfit_batches=1, **length)[1]
    assert seen == [seen[0]] * 3


def saved(module):
    trainer = quiet(max_steps=1)
    trainer.fit(module, data_for(module.model))
    trainer.save_checkpoint("mine.ckpt")


@pytest.mark.parametrize("is_old", [False, True])
def test_a_checkpoint_asks_for_a_users_loss(is_old):
    saved(SiameseModule(tiny_model(), loss=lambda logits, similar, different: logits.mean()))
    if is_old:
        checkpoint = torch.load("mine.ckpt")
        checkpoint["hyper_parameters"] = {"model": checkpoint["hyper_parameters"]["model"]}
        torch.save(checkpoint, "mine.ckpt")
    with pytest.raises(twincaps.TwincapsError, match=r"loss=\.\.\."):
        SiameseModule.load_from_checkpoint("mine.ckpt")
    saved(SiameseModule(tiny_model(), LearnedMargin(2.0)))
    again = SiameseModule.load_from_checkpoint("mine.ckpt", loss=LearnedMargin(9.0))
    assert again.loss.margin.item() == pytest.approx(2, abs=0.1)


def test_a_checkpoint_keeps_its_optimiser_or_asks_for_it():
    saved(SiameseModule(tiny_model(), optimizer=partial(torch.optim.SGD, lr=0.25)))
    optimizer = SiameseModule.load_from_checkpoint("mine.ckpt").make_optimizer([torch.ones(1)])
    assert (type(optimizer), optimizer.defaults["lr"]) == (torch.optim.SGD, 0.25)
    saved(SiameseModule(tiny_model(), optimizer=lambda groups: torch.optim.SGD(groups)))
    with pytest.raises(twincaps.TwincapsError, match=r"optimizer=\.\.\."):
        saved(SiameseModule.load_from_checkpoint("mine.ckpt"))


def test_debug_fast_takes_one_step_of_everything():
    call("train", *MICRO[:4], "debug=fast", "hydra.run.dir=run").succeeded()
    found = metrics("run")
    assert found["steps"] == 1 and Path("run/report.html").exists()
    assert {row["protocol"] for row in found["results"]} == {"verification", "within", "between"}


def test_debug_overfit_takes_the_loss_near_zero():
    call("train", *MICRO, "couples.classes=4", "debug=overfit", "hydra.run.dir=run").succeeded()
    with Path("run/metrics.csv").open() as file:
        losses = [float(row["train/loss"]) for row in csv.DictReader(file) if row["train/loss"]]
    assert losses[0] > 0.5 and losses[-1] < 0.02


def test_debug_profile_says_where_the_time_goes():
    said = call("train", *MICRO, "debug=profile", "hydra.run.dir=run").succeeded().err
    assert "run_training_batch" in said and "backward" in Path("run/fit-profile.txt").read_text()
