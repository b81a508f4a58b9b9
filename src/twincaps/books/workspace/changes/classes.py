"""What a label may be. Begin, rename, merge and delete a workspace's classes."""

import re
import unicodedata
from dataclasses import replace

from twincaps.books.formats.typed_lines import tidied
from twincaps.books.workspace.storage.records import Contents, Meaning, Reference
from twincaps.books.workspace.storage.workspace import Change, Workspace
from twincaps.errors import TwincapsError
from twincaps.images.fonts import split_characters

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


def begin_class(change: Change, label: str) -> None:
    """Before a label is given a picture."""
    contents = change.contents
    is_new = label not in contents.classes and ("meanings", label) not in change.edits
    if is_new and (old := contents.meanings.get(label)) and old.text != "":
        _forget_text(change, old)


def edit_class(workspace: Workspace, seen: int, old: str, label: str, text: str | None) -> None:
    """Under another class's label it joins that class, and takes its text unless given a new one.

    Confirmed symbols follow it. With a `text` of None, pages leave it out.
    """
    label = as_label(label)
    is_merge = label != old and label in workspace.contents.classes
    action = f"merge {old} into {label}" if is_merge else f"change {old}"
    with workspace.change(action, seen) as change:
        references = _references(change, old)
        change.remove(change.contents.meanings.get(old))
        begin_class(change, label)
        for reference in references:
            change.put(replace(reference, label=label))
        for decision in change.contents.decisions.values():
            if decision.label == old:
                change.put(replace(decision, label=label))
        had = change.contents.meanings.get(old)
        text = text and text.strip() and as_label(text)
        is_as_it_was = had is not None and text == had.text
        if is_as_it_was and text in (old, ""):  # it spelt the label, and so follows that
            text = text and label
            if _is_long(label) and not is_merge:
                change.put(Meaning(label, text))
        elif text != "" and not (is_merge and is_as_it_was):
            change.put(Meaning(label, text))


def delete_class(workspace: Workspace, seen: int, label: str) -> None:
    """Its confirmed symbols keep their text."""
    with workspace.change(f"delete {label}", seen) as change:
        for reference in _references(change, label):
            change.remove(reference)


def delete_reference(workspace: Workspace, seen: int, picture: int) -> None:
    with workspace.change("delete a picture", seen) as change:
        reference = change.contents.references.get(picture)
        if reference and change.contents.classes[reference.label] == [picture]:
            raise TwincapsError(
                f"That is the only picture of {reference.label}. Delete the class instead."
            )
        change.remove(reference)


def _forget_text(change: Change, old: Meaning) -> None:
    """It was a deleted class's, and stays only with the symbols that were confirmed as that."""
    contents = change.contents
    change.remove(old)
    for decision in (each for each in contents.decisions.values() if each.label == old.label):
        if ("decisions", decision.key) not in change.edits:
            change.put(replace(decision, label=old.text, picture=None, is_deleted=not old.text))
            if old.text and old.text not in {*contents.classes, *contents.meanings}:
                change.put(Meaning(old.text, old.text))


def _is_long(label: str) -> bool:
    return len(split_characters(label)) > 1


def _references(change: Change, label: str) -> list[Reference]:
    if pictures := change.contents.classes.get(label):
        return [change.contents.references[picture] for picture in pictures]
    raise TwincapsError(f"There is no class {label!r}.")
