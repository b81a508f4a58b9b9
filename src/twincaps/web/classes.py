"""Rename, merge and delete a workspace's classes."""

from dataclasses import replace

from twincaps.errors import TwincapsError
from twincaps.formats.workspace import Change, Workspace
from twincaps.formats.workspace_records import Meaning, Reference
from twincaps.web.labels import as_label


def edit_class(workspace: Workspace, seen: int, old: str, label: str, text: str | None) -> None:
    """Under another class's label it joins that class, and takes its text.

    Confirmed symbols follow it. With a `text` of None, pages leave it out.
    """
    label = as_label(label)
    is_merge = label != old and any(
        each.label == label for each in workspace.contents.references.values()
    )
    action = f"merge {old} into {label}" if is_merge else f"change {old}"
    with workspace.change(action, seen) as change:
        for reference in _references(change, old):
            change.put(replace(reference, label=label))
        for decision in change.contents.decisions.values():
            if decision.label == old:
                change.put(replace(decision, label=label))
        change.remove(change.contents.meanings.get(old))
        if not is_merge and (text is None or text.strip()):
            change.put(Meaning(label, text and as_label(text)))


def delete_class(workspace: Workspace, seen: int, label: str) -> None:
    """Its confirmed symbols keep their label and their text."""
    with workspace.change(f"delete {label}", seen) as change:
        for reference in _references(change, label):
            change.remove(reference)


def delete_reference(workspace: Workspace, seen: int, picture: int) -> None:
    with workspace.change("delete a picture", seen) as change:
        change.remove(change.contents.references.get(picture))


def _references(change: Change, label: str) -> list[Reference]:
    if found := [each for each in change.contents.references.values() if each.label == label]:
        return found
    raise TwincapsError(f"There is no class {label!r}.")
