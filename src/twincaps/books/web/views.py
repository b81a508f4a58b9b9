"""What the page is told, as JSON."""

from collections import Counter
from typing import Any

import numpy as np

from twincaps.books.transcription import OnBox
from twincaps.books.workspace import groups
from twincaps.books.workspace.copies import census, shares_inside, worths
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.snapshots import CANDIDATES, STATE_NAMES, SURE, Snapshot
from twincaps.books.workspace.storage.records import Contents, Page, Record, Reference, Typed
from twincaps.models.calibration import DEFAULT_FALSE_ACCEPT

MOST_KEYS = 300  # of the palette

Json = dict[str, Any]


def of_workspace(contents: Contents) -> Json:
    texts = {label: each.text for label, each in contents.meanings.items()}
    titles = Counter(page.title for page in contents.pages.values())
    return {
        "revision": contents.revision,
        "undo": contents.undo,
        "redo": contents.redo,
        "classes": [
            {"label": label, "text": texts.get(label, ""), "pictures": pictures}
            for label, pictures in contents.classes.items()
        ],
        "pages": [
            _of_page(page, titles[page.title] > 1, contents) for page in contents.pages.values()
        ],
    }


def _of_page(page: Page, has_namesake: bool, contents: Contents) -> Json:
    return {
        "number": page.number,
        "title": page.title + f" ({page.number})" * has_namesake,
        "direction": page.direction,
        "typed": len(contents.typed_on(page.number)),
        "isMended": page.number in contents.layouts,
        "scan": f"/api/scans/{page.file}/{page.part or 1}",
    }


def of_book(manuscript: Manuscript) -> Json:
    """How far each page is checked, and the classes in the order in which checking would help."""
    contents, readings = manuscript.contents, manuscript.readings
    found, spelling = census(readings, contents), manuscript.context.spelling()
    snapshots = {page.number: readings.cached(page) for page in contents.pages.values()}
    labels = sorted(filter(spelling.has, found.copies), key=lambda x: (-found.worth(x), x))
    return {
        "pages": {number: snapshot.tally for number, snapshot in snapshots.items() if snapshot},
        "classes": [
            {"label": x, "copies": found.copies[x], "confirmed": found.confirmed[x]} for x in labels
        ],
        "hasReader": bool(manuscript.context.state),
    }


def of_snapshot(manuscript: Manuscript, snapshot: Snapshot, direction: str) -> Json:
    spelling, classes = (
        manuscript.context.spelling(marks_doubt=False),
        manuscript.contents.classes,
    )
    lines = [
        {
            **own._asdict(),
            "symbols": [],
            "reading": spelling.of_line(spelling.as_typed(symbols, direction))
            if any(x.label for x in symbols)
            else own.reading,
        }
        for place, own in enumerate(snapshot.lines)
        for symbols in [list(snapshot.symbols_in(place, spelling))]
    ]
    columns = [snapshot.symbols[name].tolist() for name in snapshot.symbols.dtype.names or ()]
    for line, box, label, rivals, _, probability, state, space, worth in zip(
        *columns, worths(snapshot).round(3).tolist(), strict=True
    ):
        lines[line]["symbols"].append(
            {
                "box": box,
                "label": snapshot.labels[label],
                "text": spelling.texts[snapshot.labels[label]] or "",
                "probability": round(probability, 3),
                "worth": worth,
                "space": space,
                "state": STATE_NAMES[state],
                "candidates": [snapshot.labels[number] for number in rivals if number],
            }
        )
    named, pictures = bool(spelling.joint), {label: own[0] for label, own in classes.items()}
    return {"size": snapshot.size, "named": named, "lines": lines, "pictures": pictures}


def of_palette(manuscript: Manuscript) -> Json:
    """What the book has that no keyboard has, the commonest in the typed lines first."""
    contents, spelling = manuscript.contents, manuscript.context.spelling()
    counts = Counter("".join(each.text for each in contents.typed.values()))
    texts = {text: contents.classes.get(label) for label, text in spelling.texts.items() if text}
    keys = sorted({**dict.fromkeys(counts), **texts}.items(), key=lambda key: -counts[key[0]])
    return {
        "keys": [
            {"text": text, "picture": pictures and pictures[0]}
            for text, pictures in keys
            if not text.isascii() or len(text) > 1
        ][:MOST_KEYS],
        "joint": spelling.joint,
    }


def of_groups(manuscript: Manuscript) -> Json:
    """`guess` is what the most typical symbol of each reads as, if that is known."""
    contents, readings = manuscript.contents, manuscript.readings

    def guess(page: int, box: tuple[int, ...]) -> str:
        if not (snapshot := readings.cached(contents.pages[page])) or not len(snapshot.symbols):
            return ""
        shares = shares_inside(np.array([box]), snapshot.symbols["box"])[0]
        own = snapshot.symbols[shares.argmax()]
        return snapshot.labels[own["label"]] * bool(shares.max() > 0.8 and own["state"] == SURE)

    found = groups.groups_of(readings, contents)
    return {
        "isReady": groups.are_current(readings, contents),
        "groups": [
            {"count": len(own), "shown": own[: groups.SHOWN], "guess": guess(*own[0])}
            for own in found
        ],
    }


def of_touched(action: str, records: list[Record], contents: Contents) -> Json:
    """Where to look, to see what an undoing has done."""
    found: Json = {"action": action}
    for each in sorted(records, key=lambda own: isinstance(own, OnBox | Typed | Page)):
        page = each.number if isinstance(each, Page) else getattr(each, "page", None)
        if page in contents.pages:
            place = {"box": getattr(each, "box", None), "line": getattr(each, "line", None)}
            found |= {"kind": each.kind, "page": page, **place}
        elif "page" not in found:
            found["kind"] = each.kind
    return found


def _candidates(nearest: list[Reference]) -> list[Json]:
    pictures: dict[str, int] = {}
    for reference in nearest:
        pictures.setdefault(reference.label, reference.picture)
    return [{"label": label, "picture": own} for label, own in pictures.items()][:CANDIDATES]


def of_query(manuscript: Manuscript, file: bytes) -> Json:
    """As `predict` answers."""
    alphabet = manuscript.context.alphabet
    alphabet.check_has_symbols()
    pixels = manuscript.model.preparation(file)[None]
    (answer,), (places,) = alphabet.index.predict_with_places(
        pixels, CANDIDATES, DEFAULT_FALSE_ACCEPT
    )
    nearest = _candidates([alphabet.records[place] for place in places])
    return {
        "known": answer.known,
        "candidates": [
            candidate | {"probability": match.probability}
            for candidate, match in zip(nearest, answer.ranked, strict=True)
        ],
    }
