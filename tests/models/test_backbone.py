"""Small models of the hub's kinds, with random weights, stand in for its own."""

import shutil
from pathlib import Path

import pytest
import torch

from tests.support.harness import BARE, FEW_GLYPHS, call, twincaps
from tests.support.makers import SMALL_DINO, class_folders, saved_backbone
from twincaps.models import Backbone, load_model

JOB = ("train", "model=backbone", "model.encoder.name=hub", "model.height=28", "model.width=28")
SHORT = (*FEW_GLYPHS, *BARE, "evaluation.trials=20", "hydra.run.dir=run")


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("dinov2", SMALL_DINO), ("resnet", {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]})],
)
def test_the_embedding_is_the_models_own_on_its_own_colours(kind, settings):
    images, model = torch.rand(2, 3, 28, 28), saved_backbone(kind, **settings)
    expected = model((images - torch.tensor([0.1, 0.2, 0.3])[:, None, None]) * 2).pooler_output
    torch.testing.assert_close(Backbone("hub", height=28, width=28)(images), expected.flatten(1))


def test_it_is_only_calibrated_and_then_needs_no_other_file():
    weights = saved_backbone("dinov2", **SMALL_DINO).state_dict()
    assert "Training" not in call(*JOB, *SHORT, "trainer.max_steps=0").succeeded().err
    shutil.rmtree("hub")
    model = load_model("run/model.safetensors")
    torch.testing.assert_close(model.encoder.network.state_dict(), weights)
    assert model.preparation.kind == "photo"
    call("enroll", class_folders("mine", 3, 1), "r.safetensors", "--model=run/model.safetensors")
    (answer,) = call("predict", "r.safetensors", "mine/c01", "--json").succeeded().records
    assert answer["label"] == "c01"


@pytest.mark.parametrize("frozen", [False, True])
def test_it_trains_on_two_ranks_unless_frozen(frozen):
    before = saved_backbone("dinov2", **SMALL_DINO).state_dict()
    settings = (f"model.encoder.frozen={frozen}", "trainer=ddp_cpu", "trainer.max_steps=2")
    twincaps(*JOB, *SHORT, *settings).succeeded()
    after = load_model("run/model.safetensors").encoder.network.state_dict()
    assert all(torch.equal(after[key], before[key]) for key in before) == frozen


def test_a_folder_with_no_model_is_named():
    Path("hub").mkdir()
    call(*JOB, *SHORT).failed(1, "Cannot load the backbone hub")


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_a_timm_model_gives_its_own_features_and_trains(name):
    timm = pytest.importorskip("timm")
    model, images = timm.create_model(name).eval(), torch.rand(2, 3, 160, 160)
    timm.models._hub.save_for_hf(model, "hub", safe_serialization=True)
    mean, std = (torch.tensor(model.pretrained_cfg[x]).view(3, 1, 1) for x in ("mean", "std"))
    found = Backbone("hub", height=160, width=160).eval()(images)
    model.reset_classifier(0)
    torch.testing.assert_close(found, model((images - mean) / std))
    call(*JOB[:3], "model.height=160", "model.width=160", *SHORT, "trainer.max_steps=1").succeeded()
    shutil.rmtree("hub")
    assert load_model("run/model.safetensors")(images).shape == found.shape
