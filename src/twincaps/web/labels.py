"""What a label may be."""

import unicodedata

from twincaps.errors import TwincapsError

MAX_LENGTH = 200


def as_label(typed: str) -> str:
    label = unicodedata.normalize("NFC", typed.strip())
    if not label:
        raise TwincapsError("A label cannot be empty. Type one.")
    if len(label) > MAX_LENGTH:
        raise TwincapsError(f"A label may have {MAX_LENGTH} characters, not {len(label):,}.")
    if any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in label):
        raise TwincapsError(f"{label!r} has a line break or a control character. Take that out.")
    return label
