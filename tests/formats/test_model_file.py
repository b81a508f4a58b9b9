import json
from collections import Counter
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from tests.support.makers import glyph, tiny_model
from tests.support.parts import Dropping
from twincaps import Recognizer, TwincapsError
from twincaps.data import Preparation
from twincaps.formats.shipped import model_path
from twincaps.models import LocalMatching, Siamese, load_model, save_model
from twincaps.models.calibration import Calibration

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 40) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@pytest.fixture
def description():
    model = tiny_model()
    model.calibration = Calibration(2.0, 1.0, [1, 2], [0.01, 0.1], [[3, 1], [4, 2]])
    recognizer = Recognizer(model)
    recognizer.add("a", glyph(0))
    recognizer.save("model.safetensors")
    with safe_open("model.safetensors", "pt") as file:
        return json.loads(file.metadata()["twincaps"])


def rewritten(description):
    metadata = {"twincaps": json.dumps(description)}
    save_file(load_file("model.safetensors"), "changed.safetensors", metadata)
    return "changed.safetensors"


def test_a_saved_model_scores_as_before():
    model, images = tiny_model("photo").eval(), torch.rand(2, 3, 16, 16)
    model.calibration = Calibration(2.0, -1.0)
    save_model(model, "m.safetensors")
    again = load_model("m.safetensors")
    assert again.preparation == model.preparation
    assert torch.equal(*(m.scores(m(images), m(images)) for m in (model, again)))


def test_a_file_cannot_run_what_it_names(description):
    description["encoder"] = {"_target_": "os.mkdir", "path": "ran"}
    with pytest.raises(TwincapsError, match="--trust"):
        load_model(rewritten(description))
    with pytest.raises(TwincapsError, match=r"not a torch\.nn\.Module"):
        load_model(rewritten(description), trust=True)
    assert not Path("ran").exists()


def test_newer_versions_are_refused(description):
    with pytest.raises(TwincapsError, match=r"version 4.*Upgrade"):
        load_model(rewritten(description | {"format": 4}))
    description["preparation"]["version"] = 5
    with pytest.raises(TwincapsError, match=r"version 5.*Upgrade"):
        load_model(rewritten(description))


def test_a_huge_architecture_is_refused_before_it_is_built(description):
    description["encoder"]["widths"] = [4, 20_000]
    with pytest.raises(TwincapsError, match="do not match its architecture"):
        load_model(rewritten(description))


@pytest.mark.parametrize(
    ("part", "change", "phrase"),
    [
        ("head", {"cell_grid": [200, 200, 4]}, "cell_grid"),
        ("encoder", {"height": 50_000, "width": 50_000}, "is 50000"),
        ("encoder", {"rounds": 10**9}, "rounds"),
    ],
)
def test_a_size_that_needs_no_weights_is_checked_too(description, part, change, phrase):
    description[part] |= change
    with pytest.raises(TwincapsError, match=f"damaged.*{phrase}"):
        load_model(rewritten(description))


def test_local_matching_refuses_a_grid_that_would_fill_the_memory():
    with pytest.raises(ValueError, match="200×200"):
        LocalMatching([200, 200, 4])


@pytest.mark.parametrize("kept", [0, 7, 300, -10])
def test_a_cut_off_file_is_named(description, kept):
    Path("cut.safetensors").write_bytes(Path("model.safetensors").read_bytes()[:kept])
    with pytest.raises(TwincapsError, match=r"cut\.safetensors is damaged"):
        load_model("cut.safetensors")


def test_any_metadata_works_or_is_refused_with_a_message(description):
    outcomes = Counter()

    @settings(max_examples=200)
    @given(st.data(), JSON)
    def try_one(data, value):
        changed = holder = json.loads(json.dumps(description))
        key = data.draw(st.sampled_from(sorted(holder)))
        if isinstance(holder[key], dict) and data.draw(st.integers(0, 4)):
            holder, key = holder[key], data.draw(st.sampled_from(sorted(holder[key])))
        holder[key] = value
        try:
            (prediction,) = Recognizer.load(rewritten(changed)).predict(glyph(0))
        except TwincapsError:
            outcomes["refused"] += 1
        else:
            outcomes["worked"] += 1
            assert 0 <= prediction.probability <= 1

    try_one()
    assert min(outcomes["worked"], outcomes["refused"]) > 10


@pytest.mark.parametrize("place", [0.001, 0.3, 0.6, 0.99])
def test_damage_anywhere_in_saved_references_is_refused(place):
    recognizer = Recognizer.load()
    recognizer.add("fehu", [glyph(number) for number in range(20)])
    recognizer.save("saved.safetensors")
    whole = Path("saved.safetensors").read_bytes()
    start = int(place * len(whole))
    for damaged in (
        whole[:start] + bytes(9000) + whole[start + 9000 :],
        whole.replace(b"fehu", b"fehv", 1),
    ):
        Path("saved.safetensors").write_bytes(damaged)
        with pytest.raises(TwincapsError, match="damaged"):
            Recognizer.load("saved.safetensors")


@pytest.mark.parametrize("name", ["pretrained", "deepcaps2"])
def test_the_shipped_models_are_small_and_in_half_precision(name):
    assert (path := model_path(name)).stat().st_size < 10**7
    assert {t.dtype for t in load_file(path).values() if t.is_floating_point()} == {torch.float16}


def test_a_file_that_an_encoder_starts_from_goes_into_the_model_file():
    torch.save(Dropping(8, 8).state_dict(), "start.pt")
    encoder = {"_target_": "tests.support.parts.Dropping", "weights": "start.pt"}
    model = Siamese("m", Preparation("ink", 8, 8), encoder, {"_target_": "twincaps.models.Cosine"})
    torch.nn.init.normal_(model.encoder[2].weight)
    save_model(model, "first.safetensors")
    Path("start.pt").unlink()
    save_model(load_model("first.safetensors", trust=True), "second.safetensors")
    again = load_model("second.safetensors", trust=True)
    torch.testing.assert_close(again.state_dict(), model.state_dict())
