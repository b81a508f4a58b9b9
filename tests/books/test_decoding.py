"""The beam search, the language model and the order of symbols, against independent answers."""

import re
from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
from bidi import get_display
from hypothesis import given
from hypothesis import strategies as st

from tests.support.composing import SANS, printed
from tests.support.harness import call
from twincaps.books.bidirectional import logical_order, visual_order
from twincaps.books.learning.known_texts import kindred_lines
from twincaps.books.reading import beam_search as searching
from twincaps.books.reading.language_model import LanguageModel, kinds_of
from twincaps.books.writing.labelled_line import SPACE, UNKNOWN

LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"
KINDS = kinds_of(LETTERS)
WORDS = re.findall(r"\w+", "the ferry left with twelve of them and the pilot kept watch in 1784")


def classes(text):
    return np.array([LETTERS.find(each) for each in text])


def prose(count, seed=0):
    random = np.random.default_rng(seed)
    return [classes(" ".join(random.choice(WORDS, 8))) for _ in range(count)]


def odds(model, text):
    """Of its last character."""
    context = model.start
    for number in classes(text):
        context, found = model.after(context, number)
    return found


@given(st.integers(0, 999))
def test_the_search_finds_the_reading_whose_paths_sum_to_the_most(seed):
    chances, sums = np.random.default_rng(seed).dirichlet([0.6] * 3, 6), Counter()
    for path in product(range(3), repeat=6):
        read = tuple(number for number, _ in groupby(path) if number < 2)
        sums[read] += chances[range(6), path].prod()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BONUS": 1, "BEAM": 999, "FAINTEST": 1e-12}.items():
            patch.setattr(searching, name, value)
        found = searching.beam_search(np.c_[chances[:, :2], np.zeros(6)], chances[:, 2], None)
    assert tuple(number for number, _ in found) == sums.most_common(1)[0][0]
    assert [column for _, column in found] == sorted({column for _, column in found})


@pytest.mark.parametrize(("lead", "expected"), [(0.55, "the"), (0.995, "thc")])
def test_the_language_settles_a_doubtful_letter_and_leaves_a_clear_one(lead, expected):
    chances = np.zeros((3, len(LETTERS) + 1))
    chances[[0, 1, 2, 2], classes("thce")] = 1, 1, lead, 1 - lead
    model = LanguageModel.fitted(prose(3), [prose(3), prose(1, 1)], KINDS)
    found = searching.beam_search(chances, np.zeros(3), model)
    assert "".join(LETTERS[number] for number, _ in found) == expected


@given(st.text("the fry", max_size=8))
def test_after_any_text_the_chances_add_up_to_one(text):
    lines = [*prose(10), np.array([0, UNKNOWN, 1])]
    model = LanguageModel.fitted(lines, [lines, prose(9, 1)], KINDS)
    counts = Counter(KINDS[x] for x in np.concatenate(lines) if x >= SPACE)
    one_of_each = LETTERS[:27] + " "
    shares = np.array([counts[KINDS[classes(x)[0]]] + 1 for x in one_of_each])
    assert shares @ [odds(model, text + x) for x in one_of_each] == pytest.approx(shares.sum())


def test_no_number_is_likelier_than_another():
    model = LanguageModel.fitted(prose(30), [prose(30)], KINDS)
    assert odds(model, "in 1784") == odds(model, "in 1789") > odds(model, "in 178a")


@given(st.integers(0, 999))
def test_a_cipher_gets_no_language_model_even_with_a_text(seed):
    random = np.random.default_rng(seed)
    lines = list(random.choice(26, (30, 40), p=random.dirichlet([2] * 26)))
    assert LanguageModel.fitted(lines, [lines, prose(50)], KINDS) is None


def test_the_text_that_best_foresees_the_book_gets_the_weight_and_a_foreign_one_none():
    foreign = [classes("zu qx jz " * 5)] * 50
    model = LanguageModel.fitted(prose(6), [prose(1, 1), foreign, prose(50, 2)], KINDS)
    shares = {part.counts.sum(): share for part, share in model.parts.items()}
    assert shares[sum(map(len, prose(50, 2)))] > 0.8 and sum(map(len, foreign)) not in shares


def test_the_known_texts_serve_a_book_of_their_language_and_no_other():
    french = [
        "nous sommes partis de bonne heure avec les autres",
        "et il ne faisait pas encore jour",
    ]
    latin = ["omnia per ipsum facta sunt et sine ipso factum est nihil", "quod erat in principio"]
    for lines, word, other in ((french, "les", "quod"), (latin, "quod", "les")):
        words = " ".join(kindred_lines(lines)[:500]).split()
        assert words.count(word) > 5 * words.count(other)
    assert not kindred_lines(["בראשית ברא", "את השמים"])


@given(st.text("אבعf 12٣%-.,()", min_size=1, max_size=12).map(str.strip), st.booleans())
def test_symbols_stand_as_the_library_shows_their_text(text, is_from_right):
    places, shown = visual_order(text, is_from_right)
    expected = get_display(text, base_dir="R" if is_from_right else "L")
    unturned = str.maketrans(")", "(")
    assert sorted(places) == list(range(len(text)))
    assert shown.translate(unturned) == expected.translate(unturned)


@pytest.mark.parametrize(
    "text",
    ["א 25% ב", "א f(x) ב", "ع 12-34", "12-34 ع", "ع ١٢-٣٤ ب", "א (בג) 1,5.", "א 3-4 ב ab cd ג"],
)
def test_the_typed_order_is_found_again(text):
    assert logical_order(visual_order(text, True)[1], True)[1] == text


def test_a_page_from_the_right_keeps_its_numbers_formulas_and_brackets():
    printed("(דש) f(x) גב 25% בא", shift=3).save("page.png")
    asked = SANS, "--characters=אבגדשfx()25%", "page.png", "--quick", "--plain", "--direction=rtl"
    assert call("transcribe", *asked).succeeded().out == "אב 25% בג f(x) (שד)\n"
