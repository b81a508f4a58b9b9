"""Every copy of a class in the whole book, and what a person should look at next."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from twincaps.books.transcription import Decision
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.snapshots import CONFIRMED, UNKNOWN, Snapshot
from twincaps.books.workspace.storage.records import Contents
from twincaps.images.planes import Corners

LEAST_DOUBT = 0.02  # a reader is wrong now and then, however sure it is

_counts: WeakKeyDictionary[Snapshot, list[tuple[int, int, float]]] = WeakKeyDictionary()


class Copy(NamedTuple):
    page: int
    box: Corners
    state: int


@dataclass
class Census:
    """By label. `doubts` are how many of its unconfirmed copies may be expected to be wrong."""

    copies: Counter[str] = field(default_factory=Counter)
    confirmed: Counter[str] = field(default_factory=Counter)
    doubts: dict[str, float] = field(default_factory=dict)

    def worth(self, label: str) -> float:
        """Of checking it. Each copy that has been confirmed leaves less to teach."""
        return self.doubts.get(label, 0) / (1 + self.confirmed[label])


def census(readings: Readings, contents: Contents) -> Census:
    """Of the pages' last readings."""
    found = Census(confirmed=Counter(x.label for x in contents.decisions.values() if x.label))
    for snapshot in filter(None, map(readings.cached, contents.pages.values())):
        if snapshot not in _counts:
            _counts[snapshot] = _counted(snapshot)
        labels = snapshot.labels_now(contents)
        for number, count, doubt in _counts[snapshot]:
            found.copies[label := labels[number]] += count
            found.doubts[label] = found.doubts.get(label, 0) + doubt
    return found


def copies_of(readings: Readings, contents: Contents, label: str) -> list[Copy]:
    """The least typical first, and the confirmed ones last. A snapshot may be older than those."""
    found, fits = [], []
    for page in contents.pages.values():
        snapshot, decisions = readings.cached(page), contents.decisions_on(page.number)
        if snapshot and snapshot.deleted > sum(each.is_deleted for each in decisions):
            snapshot = readings.snapshot(
                contents, page
            )  # only reading finds a symbol that came back
        if snapshot and (is_it := np.equal(snapshot.labels_now(contents), label)).any():
            own = snapshot.symbols.copy()
            # One that is confirmed here is either among the decisions, or has been undone.
            was = own["state"] == CONFIRMED
            own["label"][was], own["state"][was] = own["rivals"][was, 0], UNKNOWN
            own = own[is_it[own["label"]]]
            own = own[~are_decided(own["box"], [x for x in decisions if x.label or x.is_deleted])]
            each = zip(own["box"].tolist(), own["state"].tolist(), strict=True)
            found += [Copy(page.number, tuple(box), state) for box, state in each]
            fits += own["probability"].tolist()
    decided = [each for each in contents.decisions.values() if each.label == label]
    confirmed = [Copy(each.page, each.box, CONFIRMED) for each in decided]
    return [found[place] for place in np.argsort(fits, kind="stable")] + confirmed


def are_decided(boxes: np.ndarray, decisions: list[Decision]) -> np.ndarray:
    others = np.reshape([each.box for each in decisions], (-1, 4))
    return np.asarray((shares_inside(boxes, others) > 0.6).any(1))


def shares_inside(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(boxes, others): how much of each box lies in each other one."""
    ends, starts = np.minimum(boxes[:, None, 2:], others[:, 2:]), boxes[:, None, :2]
    shared = (ends - np.maximum(starts, others[:, :2])).clip(0).prod(2)
    return np.asarray(shared / (boxes[:, 2:] - boxes[:, :2]).prod(1)[:, None])


def worths(snapshot: Snapshot) -> np.ndarray:
    """How much confirming each symbol would teach.

    That is the doubt of all that hesitate between the same two classes, so a blot is worth little.
    """
    symbols, doubts = snapshot.symbols, _doubts(snapshot)
    pairs = symbols["label"] * len(snapshot.labels) + symbols["rivals"][:, 1]
    kinds = np.unique(pairs, return_inverse=True)[1]
    confirmed = np.bincount(symbols["label"], symbols["state"] == CONFIRMED)[symbols["label"]]
    return np.asarray(np.bincount(kinds, doubts)[kinds] * doubts**0.25 / (1 + confirmed))


def _doubts(snapshot: Snapshot) -> np.ndarray:
    is_open = snapshot.symbols["state"] != CONFIRMED
    return np.asarray((1 + LEAST_DOUBT - snapshot.symbols["probability"]) * is_open)


def _counted(snapshot: Snapshot) -> list[tuple[int, int, float]]:
    numbers = snapshot.symbols["label"]
    counts, doubts = np.bincount(numbers).tolist(), np.bincount(numbers, _doubts(snapshot)).tolist()
    return [
        each for each in zip(range(len(counts)), counts, doubts, strict=True) if each[0] and each[1]
    ]
