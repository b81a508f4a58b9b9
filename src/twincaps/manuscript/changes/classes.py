"""Begin, rename, merge and delete a workspace's classes."""

from dataclasses import replace

from twincaps.errors import TwincapsError
from twincaps.formats.workspace import Change, Workspace
from twincaps.formats.workspace_records import Meaning, Reference
from twincaps.images.fonts import split_characters
from twincaps.manuscript.changes.labels import as_label


def begin_class(change: Change, label: str, is_alone: bool = True) -> None:
    """Before a label is given a picture. `is_alone` unless it comes with a whole alphabet."""
    contents = change.contents
    if label in contents.classes or ("meanings", label) in change.edits:
        return
    if old := contents.meanings.get(label):
        _forget_text(change, old)
    # One name among letters would put a space between all the symbols of the book.
    has_names = any(_is_long(own) and own not in contents.meanings for own in contents.classes)
    if is_alone and _is_long(label) and (contents.classes or contents.typed) and not has_names:
        change.put(Meaning(label, label))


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
        had = change.contents.meanings.get(old, Meaning(old, "")).text
        if (text is None or text.strip()) and not (is_merge and text == had):
            change.put(Meaning(label, text and as_label(text)))


def delete_class(workspace: Workspace, seen: int, label: str) -> None:
    """Its confirmed symbols keep their text."""
    with workspace.change(f"delete {label}", seen) as change:
        for reference in _references(change, label):
            change.remove(reference)


def delete_reference(workspace: Workspace, seen: int, picture: int) -> None:
    with workspace.change("delete a picture", seen) as change:
        change.remove(change.contents.references.get(picture))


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
