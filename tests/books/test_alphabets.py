"""References from a chart or from the pages alone, and the files that name them."""

from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.composing import chart, own_crop, photographed, printed, trimmed
from tests.support.harness import call
from twincaps import TwincapsError
from twincaps.books.alphabets import discovery
from twincaps.books.alphabets.chart import cut_chart
from twincaps.books.alphabets.labels import read_labels
from twincaps.progress import log
from twincaps.recognition.meanings import read_symbols

CHARACTERS = "AiЫ%=ÖjΞHo!ж"


@pytest.fixture(scope="module")
def pictures():
    return [own_crop(character, size=72) for character in CHARACTERS]


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("captions", ["below", "above", "beside", None])
def test_a_chart_gives_its_symbols_whole_and_nothing_else(pictures, captions, ruled):
    picture = chart(pictures, captions, ruled, title="The runes" if captions == "below" else None)
    if captions == "above":
        picture = photographed(picture, 2, np.random.default_rng(0))
    rows = cut_chart(picture)
    assert [len(row) for row in rows] == [5, 5, 2]
    found = [trimmed(each).size for row in rows for each in row]
    np.testing.assert_allclose(found, [trimmed(each).size for each in pictures], atol=2)


def test_any_label_comes_back_as_text_and_names_no_file_outside(pictures):
    labels = ["../x", "<b>x", "=1+1", ".", "a, b", "-/", "007", "symbols.csv"]
    chart(pictures[:8]).save("chart.png")
    Path("labels.txt").write_text("\n".join(labels))
    call("cut", "chart.png", "out", "--labels=labels.txt").succeeded()
    assert sorted(path.name for path in Path().iterdir()) == ["chart.png", "labels.txt", "out"]
    assert "<b>x" not in Path("out/contact-sheet.html").read_text()
    printed(CHARACTERS[:8], shift=15).save("page.png")
    assert (
        call("transcribe", "--quick", "out", "page.png").succeeded().out == " ".join(labels) + "\n"
    )
    answers = call("predict", "out", "out", "--json").succeeded().records
    assert sorted(answer["label"] for answer in answers) == sorted(labels)
    call("cut", "chart.png", "out").failed(2, "never overwritten")
    call("cut", "page.png", "other", "--labels=chart.png").failed(1, "not UTF-8")
    assert not Path("other").exists()


@pytest.mark.parametrize(
    "content",
    [
        "fehu\nur\nþ\n",
        "\ufefffehu\r\nur \r\n\r\nþ",
        "fehu\rur\rþ\r",
        '"fehu"\n"ur"\n"þ"\n',
        "fehu;ur\nþ;\n;\n",
        "fehu,\nur,\nþ,\n",
        "fehu\tur\nþ",
        "fehu ur þ",
        "Runes;\nNo;Label\n1;fehu\n2;ur\n3;þ\n",
    ],
)
def test_labels_as_people_save_them(content):
    Path("labels").write_bytes(content.encode())
    assert [label for label, _ in read_labels(Path("labels"), 3)] == ["fehu", "ur", "þ"]
    with pytest.raises(TwincapsError, match="the chart has 9 symbols"):
        read_labels(Path("labels"), 9)


@given(
    st.lists(st.sampled_from([",", ";", '"', "|", "a", "b c"]), min_size=1, max_size=6, unique=True)
)
def test_a_label_on_each_line_may_be_a_separator(labels):
    Path("labels").write_text("\n".join(labels))
    assert [label for label, _ in read_labels(Path("labels"), len(labels))] == labels


@pytest.mark.parametrize(
    "content",
    [
        "label,text,ignore\nfehu,ᚠ,\nblot,,yes\né,=,\n",
        "\ufeffLabel;Text;Ignore\r\n fehu ;ᚠ;FALSE\r\n;;\r\nblot;;TRUE\r\ne\u0301;'=;\r\nur;;\r\n",
        "My signs\rignore\tlabel\ttext\tnotes\r\tfehu\tᚠ\tcattle\rx\tblot\r0\té\t=",
    ],
)
def test_symbols_csv_as_people_save_it(content):
    Path("symbols.csv").write_bytes(content.encode())
    found = read_symbols(Path(), ["fehu", "ur", "blot", "é"]).meanings
    assert found == {"fehu": "ᚠ", "blot": None, "é": "="}


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("fehu,ᚠ", "no header"),
        ("label,ignore\nfehu,maybe", "line 2: ignore is 'maybe'"),
        ("label,txet\nfehu,f", "no column 'txet'. If you meant text"),
        ("label,text,ingore\nfehu,f,", "no column 'ingore'"),
        ("label,text\nfehu,f\nfehu,v", "line 3: an earlier row"),
    ],
)
def test_an_ambiguous_symbols_csv_is_explained(content, phrase):
    Path("symbols.csv").write_text(content)
    with pytest.raises(TwincapsError, match=phrase):
        read_symbols(Path(), ["fehu"])


@pytest.mark.parametrize("batch", [1000, 20])
def test_discovered_folders_are_pure_and_read_their_own_page(monkeypatch, batch):
    monkeypatch.setattr(discovery, "BATCH", batch)
    text = "seven geese see nine trees\nin the green oak OO"
    printed(text, shift=2).save("page.png")
    call("discover", "page.png", "--out=kinds").succeeded()
    sizes = [len(list(folder.iterdir())) for folder in sorted(Path("kinds").glob("*/"))]
    true = "".join(text.split())
    assert sizes == sorted(Counter(true).values(), reverse=True)
    found = call("transcribe", "--quick", "kinds", "page.png").succeeded().out.split()
    assert len(set(zip(true, found, strict=True))) == len(set(true)) == len(set(found))


def test_a_column_of_notes_is_named_and_an_earlier_cuts_folders_get_their_labels(caplog):
    Path("symbols.csv").write_text("label,text,notes\n~9,.,\na%2Fb~12,a/b,\nscan~1,s,\n")
    with patch.object(log, "propagate", True):
        found = read_symbols(Path(), ["~9", "a%2Fb~12", "scan~1"])
    assert found.labels == {"~9": ".", "a%2Fb~12": "a/b"} and "notes" in caplog.text
