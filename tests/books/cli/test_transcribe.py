import json
import shutil
from pathlib import Path

import pytest
from lxml import etree, html
from PIL import Image

from tests.support.composing import SANS, own_crop, printed
from tests.support.harness import ROOT, call

EXAMPLE = ROOT / "examples/pages"
FONT = (SANS, "--characters=abdeot")


def test_the_example_chart_reads_the_example_page():
    call("cut", EXAMPLE / "chart.png", "cipher", "--labels", EXAMPLE / "labels.txt").succeeded()
    result = call("transcribe", "--quick", "cipher", EXAMPLE / "page.jpg").succeeded()
    assert result.out == (EXAMPLE / "page.txt").read_text()


def test_each_page_is_answered_and_a_bad_one_is_named():
    blank = Image.new("L", (200, 100), 255)
    printed("a boat").save("book.tif", save_all=True, append_images=[blank, printed("to bed")])
    Path("cut.png").write_bytes(b"\x89PNG")
    asked = ("cut.png", "book.tif", "--json", "--out=out", "--page-xml")
    failure, *pages = (
        call("transcribe", "--quick", *FONT, *asked).failed(1, "cut.png", "1 of 4").records
    )
    assert sorted(failure) == ["error", "path"]
    found = [(page["page"], [line["text"] for line in page["lines"]]) for page in pages]
    assert found == [(1, ["a boat"]), (2, []), (3, ["to bed"])]
    (line,) = pages[0]["lines"]
    assert " ".join(line["symbols"][0]) == "label box score probability known space_before"
    assert json.loads(Path("out/book-p3.json").read_text()) == pages[2]
    assert Path("out/book-p3.txt").read_text() == "to bed\n"
    named = etree.parse("out/book-p3.page.xml").find("{*}Page").get("imageFilename")
    assert Image.open(Path("out", named)).size == printed("to bed").size


def test_a_second_run_replaces_its_own_text_but_not_a_corrected_one():
    printed("a boat").save("page.png")
    for _ in range(2):
        call("transcribe", "--quick", *FONT, "page.png", "--out=out").succeeded()
    Path("out/page.txt").write_text("a goat\n")
    call("transcribe", "--quick", *FONT, "page.png", "--out=out").failed(1, "never overwritten")
    assert Path("out/page.txt").read_text() == "a goat\n"


@pytest.fixture
def exported():
    """Its classes have texts that XML and HTML must escape, and one is ignored."""
    Path("signs").mkdir()
    for character in "abdot*":
        own_crop(character).save(f"signs/{character.replace('*', 'star')}.png")
    Path("signs/symbols.csv").write_text('label,text,ignore\na,<b>&"\x01,\nstar,,yes\n')
    call("enroll", "signs", "signs.safetensors").succeeded()
    shutil.rmtree("signs")
    printed("to do*\nboat").save("a&b.png")
    Image.new("L", (90, 90), 255).save("blank.png")
    asked = ("a&b.png", "blank.png", "--out=out", "--page-xml", "--alto", "--html=proof.html")
    call("transcribe", "--quick", "signs.safetensors", *asked).succeeded()


def test_texts_stay_text_in_every_export(exported):
    assert Path("out/a&b.txt").read_text() == 'to do\nbo<b>&"\x01t\n'
    page, alto = (etree.parse(f"out/a&b.{kind}.xml") for kind in ("page", "alto"))
    lines = page.findall(".//{*}TextLine")
    expected = ["to do", 'bo<b>&"\ufffdt']
    assert [line.findtext("{*}TextEquiv/{*}Unicode") for line in lines] == expected
    assert all(len(line.find("{*}Baseline").get("points").split()) >= 2 for line in lines)
    assert [s.get("CONTENT") for s in alto.iter("{*}String")] == " ".join(expected).split()
    assert alto.findtext(".//{*}fileName") == page.find("{*}Page").get("imageFilename") == "a&b.png"
    first = json.loads(Path("out/a&b.json").read_text())["lines"][0]["symbols"][0]["box"]
    glyph = alto.find(".//{*}Glyph")
    left, top, width, height = (int(glyph.get(key)) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
    assert [left, top, left + width, top + height] == first
    proof = html.parse("proof.html")
    assert not proof.findall(".//b") and "<b>" in proof.getroot().text_content()


def test_the_xml_is_valid(real_data, exported):
    for kind in ("page", "alto"):
        (file,) = (real_data / "schemas").glob(f"{kind}*.xsd")
        for name in ("a&b", "blank"):
            etree.XMLSchema(file=str(file)).assertValid(etree.parse(f"out/{name}.{kind}.xml"))


@pytest.mark.parametrize("truth", ["a b o t\nt o b e e\n", "\ufeffa bot\r\nto bee"])
def test_the_error_rate_is_the_edit_distance_over_the_true_length(truth):
    printed("a boat\nto bed").save("page.png")
    Path("page.txt").write_bytes(truth.encode())
    result = call("transcribe", "--quick", *FONT, "page.png", "--truth=.").succeeded()
    assert "Symbol error rate: 22.2% (2 errors in 9 symbols)" in result.err


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        ((SANS, "page.png"), 2, "Name the characters"),
        ((SANS, "page.png", "--characters=aᚠ"), 1, "U+16A0"),
        (("page.ttf", "page.png", "--characters=a"), 1, "as a font"),
        (("page.png", "page.png"), 1, "twincaps cut"),
        ((*FONT, "page.png", "--alto"), 2, "Add --out"),
        ((*FONT, "page.png", "--truth=nowhere"), 2, "There is no nowhere/page.txt"),
        ((*FONT, "page.png", "--truth=.", "--out=."), 2, "over the true texts"),
        ((*FONT, "page.png", "--html=page.png"), 2, "never overwritten"),
    ],
)
def test_wrong_usage_is_explained(arguments, code, phrase):
    printed("a").save("page.png")
    shutil.copy("page.png", "page.ttf")
    call("transcribe", "--quick", *arguments).failed(code, phrase)


def test_a_page_given_to_predict_gets_a_hint():
    printed("a boat to be\ntoted abed").save("page.png")
    printed("a").save("a.png")
    assert "twincaps transcribe" in call("predict", *FONT, "page.png").succeeded().err
    assert not call("predict", *FONT, "a.png").succeeded().err


def rate(*arguments):
    return call("transcribe", "--quick", *arguments, "--truth=.").succeeded().err.splitlines()[-1]


def test_a_true_label_with_no_reference_counts_once():
    printed("a boat").save("page.png")
    Path("page.txt").write_text("a b omega a t")
    assert "20.0% (1 errors in 5 symbols)" in rate(*FONT, "page.png")


@pytest.mark.parametrize(("label", "true"), [("e\u0301", "é"), ("é", "e\u0301")])
def test_accents_count_the_same_however_they_are_composed(label, true):
    Path("signs").mkdir()
    for name, character in {"t": "t", "o": "o", label: "é"}.items():
        own_crop(character).save(f"signs/{name}.png")
    printed("tété to").save("page.png")
    Path("page.txt").write_text(f"t{true}t{true} to")
    assert "(0 errors in 6 symbols)" in rate("signs", "page.png")


@pytest.mark.parametrize(
    ("truth", "code", "cause"),
    [
        (b" \n", 2, "is empty"),
        ("a boat".encode("utf-16-le"), 1, "UTF-16"),
        ("a boat".encode("utf-16"), 1, "not UTF-8"),
        ("ᚠ ᚢ".encode(), 1, "No symbol of"),
    ],
)
def test_a_truth_that_gives_no_rate_is_explained(truth, code, cause):
    printed("a boat").save("page.png")
    Path("page.txt").write_bytes(truth)
    assert (
        "%"
        not in call("transcribe", "--quick", *FONT, "page.png", "--truth=.").failed(code, cause).err
    )


def test_two_pages_of_one_name_are_not_scored_against_one_truth():
    for folder in ("vol1", "vol2"):
        Path(folder).mkdir()
        printed("a boat").save(f"{folder}/page.png")
    Path("page.txt").write_text("a boat")
    call("transcribe", "--quick", *FONT, "vol1", "vol2", "--truth=.").failed(2, "the same name")


def test_a_folder_is_read_as_a_file_manager_orders_it_with_its_breaks():
    Path("book").mkdir()
    for name, text in {"p10": "to bed", "P2": "a boat", "p1": "a bat"}.items():
        printed(text).save(f"book/{name}.png")
    assert call("transcribe", "--quick", *FONT, "book").out == "a bat\n\na boat\n\nto bed\n"
