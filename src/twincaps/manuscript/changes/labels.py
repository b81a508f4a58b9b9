"""What a label and a typed line may be."""

import re
import unicodedata

from twincaps.data.layouts.typed import tidied
from twincaps.errors import TwincapsError

MAX_LENGTH, MAX_LINE = 200, 5000


def as_label(typed: str) -> str:
    label = unicodedata.normalize("NFC", typed.strip())
    if not label:
        raise TwincapsError("A label cannot be empty. Type one.")
    if len(label) > MAX_LENGTH:
        raise TwincapsError(f"A label may have {MAX_LENGTH} characters, not {len(label):,}.")
    if any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in label):
        raise TwincapsError(f"{label!r} has a line break or a control character. Take that out.")
    return label


def as_line(typed: str) -> str:
    """A line's text, which may be empty."""
    text = tidied(re.sub(r"[^\S ]", " ", typed.encode(errors="replace").decode()))
    if len(text) > MAX_LINE:
        raise TwincapsError(f"A line may have {MAX_LINE:,} characters, not {len(text):,}.")
    return text
