"""What a user's work in the local page gains, on lines that the user never saw.

python -m benchmarks.books.corrections [kant] [copiale] [latin_book_hand]

The user works through the page's routes, and now and then waits for the reader to learn.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.books.player import Player, Truth
from benchmarks.books.sets import folder_of, line_rates, pages_of, typed_text
from tests.support.serving import Tab, opened
from twincaps import learn, transcribe
from twincaps.images.decoding import decode, encoded
from twincaps.images.listing import images_by_class
from twincaps.models.devices import keep_freed_memory


def add(tab: Tab, pages: list[Path]) -> None:
    for page in pages:
        tab.post("pages", page.read_bytes(), name=page.name)


def errors(tab: Tab, truths: dict[int, list[str]]) -> float:
    wrong = sum(
        Levenshtein.distance([each["label"] for each in tab.symbols(page)], truth)
        for page, truth in truths.items()
    )
    return wrong / sum(map(len, truths.values()))


def kant(scratch: Path) -> str:
    folder, (page,) = folder_of("kant"), pages_of("kant")
    lines = json.loads((folder / "boxes" / f"{page.stem}.json").read_bytes())
    half, picture = len(lines) // 2, decode(page)
    seen, unseen = ([x for line in own for x in line] for own in (lines[:half], lines[half:]))
    middles = [np.median([x["box"][1::2] for x in lines[n]]) for n in (half - 1, half)]
    edge = round(np.mean(middles))
    first, second = (
        encoded(picture.crop((0, top, picture.width, bottom)))
        for top, bottom in ((0, edge), (edge, picture.height))
    )
    rates = []
    for rounds in ((), (25, 50)):
        with opened(scratch / f"kant {len(rounds)}") as tab:
            for label, (path, *_) in images_by_class(folder / "references").items():
                tab.post("alphabet/picture", path.read_bytes(), name=path.name, label=label)
            tab.post("pages", first, name="first.png")
            player = Player(tab, {1: [(each["box"], each["label"]) for each in seen]})
            for most in rounds:
                tab.catch_up(None)
                player.check_classes(most)
            tab.post("pages", second, name="second.png")
            tab.catch_up(None)
            rates.append(errors(tab, {2: [each["label"] for each in unseen]}))
    return f"{rates[0]:.1%} after learning alone, {rates[1]:.1%} after {player.acts} acts"


def true_boxes(pages: list[Path], truths: list[list[str]]) -> Truth:
    """The set has none. So they are a reader's, labelled by their alignment with the true text."""
    reader, boxes = learn(folder_of("copiale") / "references", pages), {}
    for number, (page, truth) in enumerate(zip(pages, truths, strict=True), 1):
        symbols = [x for line in transcribe(reader, page)[0].lines for x in line.symbols]
        boxes[number] = [
            (list(symbols[run.src_start + step].box), truth[run.dest_start + step])
            for run in Levenshtein.opcodes([each.label for each in symbols], truth)
            for step in range(min(run.src_end - run.src_start, run.dest_end - run.dest_start))
        ]
    return boxes


def copiale(scratch: Path) -> str:
    folder, pages = folder_of("copiale"), pages_of("copiale")
    truths = [(folder / "truth" / f"{x.stem}.txt").read_text("utf-8").split() for x in pages]
    with opened(scratch / "copiale") as tab:
        player = Player(tab, true_boxes(pages[:7], truths[:7]))
        add(tab, pages[:7])
        tab.catch_up(None)
        player.name_groups(100)
        tab.catch_up(None)
        player.check_classes(150)
        add(tab, pages[7:])
        tab.catch_up(None)
        rate = errors(tab, dict(enumerate(truths[7:], 8)))
    return f"{rate:.1%} after {player.acts} acts, from no alphabet"


def latin_book_hand(scratch: Path) -> str:
    typed = sorted((folder_of("latin_book_hand") / "teach").glob("*.png"))[:20]
    unseen = pages_of("latin_book_hand")
    with opened(scratch / "latin") as tab:
        add(tab, typed)
        for number, page in enumerate(typed, 1):
            line = max(tab.lines(number), key=lambda own: own["box"][2] - own["box"][0])
            tab.post(f"pages/{number}/lines/{line['number']}/type", text=typed_text(page))
        tab.catch_up(None)
        add(tab, unseen)
        numbers = range(len(typed) + 1, len(typed) + len(unseen) + 1)
        texts = [" ".join(line["reading"] for line in tab.lines(number)) for number in numbers]
    return "{:.1%} of code points and {:.1%} of words, after 20 typed lines".format(
        *line_rates(unseen, texts)
    )


if __name__ == "__main__":
    keep_freed_memory()
    users = {user.__name__: user for user in (kant, copiale, latin_book_hand)}
    with TemporaryDirectory() as temporary:
        for name in sys.argv[1:] or users:
            print(f"{name}: {users[name](Path(temporary))}", flush=True)
