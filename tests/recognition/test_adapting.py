import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support.harness import call
from tests.support.makers import SMALL_DINO, class_folders, glyph, saved_backbone, tiny_model
from twincaps import Recognizer
from twincaps.data import Preparation
from twincaps.errors import TwincapsError
from twincaps.formats.header import stored_architecture
from twincaps.models import Backbone, Cosine, Siamese, load_model
from twincaps.recognition import adapting
from twincaps.recognition.adapting import STEPS
from twincaps.recognition.recognizer import index_of

QUERIES = [glyph(character, 9) for character in range(6)]


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(adapting, "STEPS", 1)


def enrolled(recognizer=None):
    recognizer = recognizer or Recognizer.load()
    for character in range(4):
        recognizer.add(f"c{character}", glyph(character))
    return recognizer


def pool(characters=range(6)):
    return [glyph(character, drawer) for character in characters for drawer in range(1, 4)]


def scores(recognizer, queries=QUERIES):
    return np.array([[m.score for m in sorted(p.ranked)] for p in recognizer.predict(queries)])


def test_real_digits_are_read_better_from_an_uneven_pool(real_data, monkeypatch):
    from twincaps.data import Mnist

    monkeypatch.setattr(adapting, "STEPS", STEPS)
    samples = Mnist().samples("validation")[:900]
    digits = [[each.read() for each in samples if each.label == str(d)] for d in range(10)]
    recognizer = Recognizer.load()
    for digit, own in enumerate(digits[:8]):
        recognizer.add(digit, own[0])
    queries, truth = [x for own in digits[:8] for x in own[-20:]], np.arange(8).repeat(20)

    def accuracy():
        return np.mean([int(each.label) for each in recognizer.predict(queries)] == truth)

    before, sizes = accuracy(), (0, 3, 6, 10, 15, 20, 30, 30, 10, 10)
    recognizer.adapt(
        [x for own, size in zip(digits, sizes, strict=True) for x in own[1 : 1 + size]]
    )
    assert accuracy() > before + 0.03


def test_an_unknown_symbol_that_fills_the_pool_does_not_become_known():
    recognizer, unknown = enrolled(), [glyph(c, d) for c in (4, 5) for d in range(1, 9)]
    before = [each.known for each in recognizer.predict(unknown)]
    accepted = [each.known for each in recognizer.predict(QUERIES[:4])]
    recognizer.adapt([*pool(range(4)), *unknown])
    assert len(index_of(recognizer).adaptation.labels) == 28 and sum(before) < 3
    after = recognizer.predict(unknown)
    assert all(was or not each.known for was, each in zip(before, after, strict=True))
    assert [each.known for each in recognizer.predict(QUERIES[:4])] == accepted and any(accepted)


def test_an_answer_depends_on_its_own_query_alone_and_saving_keeps_it():
    recognizer = enrolled()
    plain, weights = scores(recognizer), recognizer.embed(QUERIES)
    with torch.inference_mode():
        assert recognizer.adapt(pool()) == []
    found = scores(recognizer)
    assert recognizer.labels == ["c0", "c1", "c2", "c3"] and not np.allclose(found, plain, atol=0.1)
    assert torch.equal(recognizer.embed(QUERIES), weights)
    np.testing.assert_allclose(scores(recognizer, QUERIES[2:3]), found[2:3], atol=1e-3)
    recognizer.save("adapted.safetensors")
    np.testing.assert_allclose(scores(Recognizer.load("adapted.safetensors")), found, atol=1e-3)
    assert stored_architecture(Path("adapted.safetensors"))["format"] == 3
    assert load_model("adapted.safetensors").name == "twincaps"


def test_classes_come_and_go_after_adapting():
    recognizer = enrolled()
    recognizer.adapt(pool(range(4)))
    recognizer.remove("c1")
    assert "c1" not in index_of(recognizer).adaptation.labels
    recognizer.add("new", glyph(5))
    found = recognizer.predict([QUERIES[0], QUERIES[5]])
    assert [each.label for each in found] == ["c0", "new"]
    for label in ("c0", "c2", "c3"):
        recognizer.remove(label)
    recognizer.save("one.safetensors")
    assert np.isfinite(scores(Recognizer.load("one.safetensors"))).all()


def test_a_large_pool_goes_in_blocks_and_few_pictures_are_kept(monkeypatch):
    monkeypatch.setattr(adapting, "BLOCK", 24)
    monkeypatch.setattr(adapting, "MOST_JOINING", 5)
    spread, sizes = adapting.spread_labels, []
    monkeypatch.setattr(
        adapting, "spread_labels", lambda x, y: sizes.append(len(x)) or spread(x, y)
    )
    recognizer = enrolled()
    recognizer.adapt([glyph(character, d) for character in range(4) for d in range(1, 19)])
    assert set(sizes) == {4 + 24} and len(index_of(recognizer).adaptation.labels) == 20
    assert [each.label for each in recognizer.predict(QUERIES[:4])] == recognizer.labels


def test_a_backbone_on_photos_learns_with_no_fine_tuning():
    saved_backbone("dinov2", **SMALL_DINO)
    model = Siamese(
        "b", Preparation("photo", 28, 28), Backbone("hub", height=28, width=28), Cosine()
    )
    model.calibration = load_model().calibration.rescaled(3000, -18000)  # its cosines are near 1
    recognizer = enrolled(Recognizer(model))
    before = scores(recognizer)
    recognizer.adapt(pool())
    assert index_of(recognizer).adaptation.tuned is None
    assert np.isfinite(after := scores(recognizer)).all() and not np.allclose(after, before, 0, 0.1)


def test_enroll_names_what_it_cannot_read_and_calibrate_keeps_what_it_learnt():
    class_folders("mine", 3, 1), class_folders("pool", 4, 3)
    Path("pool/torn.png").write_text("no picture")
    said = call("enroll", "mine", "a.safetensors", "--unlabelled", "pool", "gone.png").succeeded()
    assert "torn.png" in said.err and "gone.png" in said.err and "12 unlabelled" in said.out
    call("calibrate", "mine", "b.safetensors", "--model=a.safetensors").succeeded()
    shutil.rmtree("pool")
    first, second = (
        call("predict", f"{name}.safetensors", "mine/c01", "--json", f"--html={name}.html").records
        for name in "ab"
    )
    assert first[0]["label"] == "c01" and first[0]["score"] == second[0]["score"]
    other = call("predict", "a.safetensors", "mine/c01", "--model=pretrained").succeeded()
    assert "is not used" in other.err


def test_nothing_changes_if_there_is_nothing_to_learn_from():
    recognizer = Recognizer(tiny_model())
    recognizer.add("only", glyph(0))
    with pytest.raises(TwincapsError, match="2 classes"):
        recognizer.adapt(pool())
    for images in ([], ["gone.png"]):
        with pytest.raises(TwincapsError, match="no usable picture"):
            enrolled(recognizer).adapt(images)
    assert index_of(recognizer).adaptation is None
