from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.support.makers import add_litter, class_folders, glyph, save_glyph, tiny_model
from twincaps import Recognizer, TwincapsError
from twincaps.models import load_model


@pytest.fixture
def recognizer():
    recognizer = Recognizer.load()
    recognizer.add_folder(class_folders("references", 4, 1))
    return recognizer


def test_paths_images_and_arrays_give_the_same_answer(recognizer):
    path, image = save_glyph("query.png", 2, drawer=5), glyph(2, drawer=5)
    forms = [path, str(path), image, np.array(image), torch.tensor(np.array(image)) / 255]
    first, *others = (recognizer.predict([form])[0] for form in forms)
    assert others == [first] * 4 and recognizer.predict(image) == [first]
    assert (first.label, first.known, first.reference) == ("c02", True, "references/c02/0.png")
    assert [m.score for m in first.ranked] == sorted((m.score for m in first.ranked), reverse=True)
    assert first.probability == pytest.approx(recognizer.verify(path, first.reference), abs=1e-5)


def test_unknown_symbols_are_turned_away_and_known_ones_are_not(recognizer):
    unknown = recognizer.predict([glyph(character) for character in range(10, 50)])
    assert sum(prediction.known for prediction in unknown) <= 4
    known = recognizer.predict([glyph(number % 4, drawer=1 + number) for number in range(40)])
    assert sum(p.known and p.label == f"c0{number % 4}" for number, p in enumerate(known)) >= 30


def test_a_class_with_more_references_gains_nothing_by_their_number(recognizer):
    before = recognizer.predict(glyph(1, drawer=3))[0].ranked
    recognizer.add("c00", [glyph(0)] * 9)
    after = recognizer.predict(glyph(1, drawer=3))[0].ranked
    assert [m.score for m in after] == pytest.approx([m.score for m in before], abs=1e-3)


def test_save_load_and_remove(recognizer):
    recognizer.add("名前 007", glyph(7))
    recognizer.remove("c01")
    recognizer.save("mine.safetensors")
    again, query = Recognizer.load("mine.safetensors"), glyph(7, drawer=1)
    assert again.labels == ["c00", "c02", "c03", "名前 007"]
    assert again.predict(query)[0].score == pytest.approx(recognizer.predict(query)[0].score, 1e-4)


def test_a_file_for_each_class_and_litter(recognizer):
    for number, name in enumerate(["007.PNG", "a.b.jpeg", "x (1), y.webp"]):
        save_glyph(f"flat/{name}", number)
    add_litter("flat")
    recognizer.add_folder("flat")
    assert recognizer.labels[4:] == ["007", "a.b", "x (1), y"]


def test_a_bad_reference_adds_nothing(recognizer):
    Path("cut.png").write_bytes(b"\x89PNG")
    with pytest.raises(TwincapsError, match=r"cut\.png"):
        recognizer.add("new", [glyph(9), "cut.png"])
    assert "new" not in recognizer.labels
    with pytest.raises(TwincapsError, match="no references"):
        Recognizer.load().predict(glyph(0))


def test_embed_is_the_encoder_on_what_prepare_gives(recognizer):
    images = [glyph(0), glyph(1)]
    torch.testing.assert_close(recognizer.embed(images), load_model()(recognizer.prepare(images)))
    assert len(recognizer.embed([])) == 0


def test_tensors_in_bfloat16_or_with_gradients_are_read(recognizer):
    plain = torch.tensor(np.array(glyph(2, drawer=5))) / 255
    for tensor in (plain.bfloat16(), plain.clone().requires_grad_()):
        assert [p.label for p in recognizer.predict(tensor) + recognizer.predict([tensor])] == [
            "c02"
        ] * 2
        assert recognizer.verify(tensor, plain) > 0.99


def test_a_blank_picture_is_named_by_its_index():
    with pytest.raises(TwincapsError, match="index 70: it is blank"):
        Recognizer(tiny_model()).embed([glyph(0)] * 70 + [np.zeros((9, 9)), glyph(1)])


def test_threads_may_add_remove_and_predict_at_once(recognizer):
    def work(character):
        recognizer.add(f"gone{character}", glyph(0))
        recognizer.add(f"new{character}", glyph(character))
        recognizer.remove(f"gone{character}")
        return recognizer.predict(glyph(character))[0].label

    expected = [f"new{character}" for character in range(10, 34)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(10, 34))) == expected
    assert sorted(recognizer.labels[4:]) == expected


def test_the_last_of_many_additions_costs_what_the_first_did():
    class Counting(TorchDispatchMode):
        numbers = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            self.numbers += result.numel() if isinstance(result, torch.Tensor) else 0
            return result

    recognizer, costs = Recognizer(tiny_model()), []
    for label in range(5):
        with Counting() as counted:
            recognizer.add(label, glyph(0))
        costs.append(counted.numbers)
    assert costs[-1] == costs[0] > 0 and len(recognizer.labels) == 5


@pytest.mark.parametrize("count", [2, 3, 4])
def test_an_array_that_could_be_one_picture_or_several_is_refused(recognizer, count):
    stack = np.stack([np.array(glyph(2, drawer=5).convert("L"))] * count)
    with pytest.raises(TwincapsError, match=r"Pass list\(array\)"):
        recognizer.predict(stack)
    assert [each.label for each in recognizer.predict(list(stack))] == ["c02"] * count
    assert len(recognizer.predict([stack[:3]] if count > 2 else stack[:1])) == 1
