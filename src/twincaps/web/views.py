"""What the page is told, as JSON."""

from typing import Any

from twincaps.formats.workspace_records import Contents, Page, Reference
from twincaps.models.calibration import DEFAULT_FALSE_ACCEPT
from twincaps.web.desk import Desk, Sheet

CANDIDATES = 6

Json = dict[str, Any]


def of_workspace(contents: Contents) -> Json:
    classes: dict[str, list[int]] = {}
    for reference in contents.references.values():
        classes.setdefault(reference.label, []).append(reference.picture)
    texts = {label: each.text for label, each in contents.meanings.items()}
    return {
        "revision": contents.revision,
        "undo": contents.last_action,
        "classes": [
            {"label": label, "text": texts.get(label, ""), "pictures": pictures}
            for label, pictures in classes.items()
        ],
        "pages": [_of_page(page) for page in contents.pages.values()],
    }


def _of_page(page: Page) -> Json:
    scan = f"/api/scans/{page.file}/{page.part or 1}"
    return {"number": page.number, "title": page.title, "direction": page.direction, "scan": scan}


def of_sheet(sheet: Sheet) -> Json:
    confirmed = {each.box for each in sheet.decisions if each.label is not None}
    lines = [
        [
            {
                "box": symbol.box,
                "label": symbol.label,
                "text": sheet.spelling.texts.get(symbol.label) or "",
                "probability": round(symbol.probability, 3),
                "space": symbol.space_before,
                "state": "confirmed" if symbol.box in confirmed
                else "unknown" if not symbol.known
                else "doubtful" if symbol.is_doubtful
                else "sure",
                "candidates": _candidates([sheet.references[i] for i in sheet.nearest[symbol.box]]),
            }
            for symbol in line.symbols
        ]
        for line in sheet.transcription.lines
    ]  # fmt: skip
    return {"size": sheet.transcription.size, "named": bool(sheet.spelling.joint), "lines": lines}


def _candidates(nearest: list[Reference]) -> list[Json]:
    pictures: dict[str, int] = {}
    for reference in nearest:
        pictures.setdefault(reference.label, reference.picture)
    return [{"label": label, "picture": own} for label, own in pictures.items()][:CANDIDATES]


def of_query(desk: Desk, file: bytes) -> Json:
    """As `predict` answers."""
    alphabet = desk.alphabet
    alphabet.check_has_symbols()
    pixels = desk.model.preparation(file)[None]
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
