import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.harness import ROOT, call, rows
from tests.support.hiding import moves
from tests.support.makers import glyph, save_glyph, shipped_model
from twincaps import Recognizer
from twincaps.data import Preparation
from twincaps.data.sources.glyphs import draw_glyph
from twincaps.formats.results import read_results
from twincaps.models import Cosine, Siamese, load_model
from twincaps.recognition.explaining import explained
from twincaps.reporting.explanation import explanation_page


@pytest.mark.parametrize("name", ["pretrained", "deepcaps2"])
def test_hiding_what_a_map_names_moves_the_score_more_than_other_ink(name):
    model, random = load_model(name), np.random.default_rng(0)
    couples = [(draw_glyph(n, 0, 0), draw_glyph(n, n % 2, 1)) for n in range(4)]
    found = np.array([moves(model, model.preparation.stacked(x), random) for x in couples])
    (for_it, beside_for), (against, beside_against) = found.transpose(1, 2, 0)
    assert (for_it < beside_for).all() and (against > beside_against).all()
    assert for_it.mean() < 0 < against.mean()


@pytest.mark.parametrize("name", ["koch", "sabour", "deepcaps1", "stacked", "twincaps_small"])
def test_any_model_is_explained_by_parts_that_add_up(name):
    model = shipped_model(name, "model.height=65", "model.width=72").eval()
    model.calibration = load_model().calibration
    recognizer, couple = Recognizer(model), (glyph(0), glyph(1))
    found = recognizer.explain(*couple)
    assert found.probability == pytest.approx(recognizer.verify(*couple), abs=1e-5)
    assert sum(found.parts.values()) == pytest.approx(found.score, abs=1e-3)
    assert found.maps.shape == (2, 65, 72) and found.maps.any((1, 2)).all()
    assert not found.maps[found.pictures[:, 0] == 0].any()
    assert (found.routes is None, found.matches is None) == (
        name == "koch",
        name != "twincaps_small",
    )
    if name in ("sabour", "stacked"):  # with no bias, the places add up to the unsquashed length
        total = found.routes.feeds.sum((2, 3))
        np.testing.assert_allclose(total**2 / (1 + total**2), found.routes.lengths, atol=1e-3)


def test_a_cell_matches_where_its_ink_has_moved_to_and_couplings_sharpen():
    model = load_model()
    picture = model.preparation(glyph(3))
    matches = explained(model, np.stack([picture, np.roll(picture, 8, 2)])).matches
    is_inked = picture[0].reshape(6, 8, 6, 8).mean((1, 3)).ravel() > 40
    assert np.median((matches.theirs - matches.ours)[is_inked], axis=0).tolist() == [0, 8]
    rounds = Recognizer.load("deepcaps2").explain(glyph(0), glyph(1)).routes.couplings.mean((0, 2))
    assert rounds[0] == pytest.approx(1 / 20) and rounds[0] < rounds[1] < rounds[2]


def test_a_photos_map_finds_the_one_corner_that_its_model_sees():
    corner = torch.nn.Sequential(torch.nn.ZeroPad2d((0, -24, 0, -24)), torch.nn.Conv2d(3, 4, 8))
    model = Siamese("corner", Preparation("photo", 32, 32), corner, Cosine())
    photo = Image.fromarray(np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype="u1"))
    found = Recognizer(model).explain(photo, photo)
    assert found.maps[:, :8, :8].min() > 0 and np.abs(found.maps[:, 18:]).max() < 1e-4
    assert "For and against" in explanation_page(found, "ab", model.name)


@pytest.mark.parametrize(
    ("model", "heading"), [("pretrained", "Which cell"), ("deepcaps2", "round by round")]
)
def test_the_command_writes_a_page_and_agrees_with_verify(model, heading):
    given = save_glyph("<b>.png", 0), save_glyph("other.png", 1), f"--model={model}"
    said = call("explain", *given, "--html=why.html").succeeded().out
    assert said.splitlines()[0] in call("verify", *given).out
    page = Path("why.html").read_text()
    assert heading in page and "&lt;b&gt;.png" in page and "<b>" not in page
    call("explain", "missing.png", *given[1:], "--html=none.html").failed(1, "missing.png")
    assert not Path("none.html").exists()


def test_the_chapters_model_predicts_and_gives_its_row(real_data, not_about_figures):
    shutil.copytree(ROOT / "examples/symbols", "symbols")
    asked = ("symbols/references", "symbols/queries/photo.jpg", "--model=deepcaps2", "--json")
    assert call("predict", *asked).succeeded().records[0]["label"] == "anchor"
    few = (
        "evaluation.protocols=[official]",
        "evaluation.baselines=[]",
        "evaluation.max_classes=20",
    )
    call("evaluate", "model_path=deepcaps2", "data=omniglot", *few, "hydra.run.dir=run").succeeded()
    jobs = read_results(ROOT / "docs/rows/table_overnight.csv")
    (job,) = (x for x in jobs if (x.about["model"], x.about["seed"]) == ("deepcaps2", 0))
    (expected,), (found,) = job.select(protocol="official"), rows("run", protocol="official")
    assert found["accuracy"] == pytest.approx(expected["accuracy"], abs=0.003)
