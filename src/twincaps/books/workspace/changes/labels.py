"""What a label and a typed line may be."""

import re
import unicodedata

from twincaps.books.formats.typed_lines import tidied
from twincaps.books.workspace.storage.records import Contents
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


def class_meant(typed: str, contents: Contents) -> str:
    """A class may be called by its text, such as ſ for `long_s`."""
    if (label := as_label(typed)) in contents.classes:
        return label
    found = [own for own in contents.classes if contents.texts.get(own) == label]
    if len(found) > 1:
        raise TwincapsError(
            f"{label} is the text of {' and '.join(found)}. Type one of those labels."
        )
    return found[0] if found else label


def as_line(typed: str) -> str:
    """A line's text, which may be empty."""
    text = tidied(re.sub(r"[^\S ]", " ", typed.encode(errors="replace").decode()))
    if len(text) > MAX_LINE:
        raise TwincapsError(f"A line may have {MAX_LINE:,} characters, not {len(text):,}.")
    return text
