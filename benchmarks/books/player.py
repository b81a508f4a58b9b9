"""A user of the local page who knows the true text, and sees only what the page shows."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tests.support.serving import Tab

SHOWN = 40  # pictures in one act
SAME_BOX = 0.6  # their overlap over their union, along the line

Member = tuple[int, list[int]]
Truth = dict[int, list[tuple[list[int], str]]]  # each page's boxes, with their labels


@dataclass
class Player:
    tab: Tab
    truth: Truth
    acts: int = 0

    def name_groups(self, most: int) -> None:
        """The commonest first, each by its majority. Passing over one is an act too."""
        for group in self.tab.get("groups")["groups"][: most - self.acts]:
            shown = group["shown"][:SHOWN]
            ((label, _),) = Counter(map(self._label_of, shown)).most_common(1)
            self.acts += 1
            if label:
                self.tab.post("copies/label", members=shown, label=label)

    def check_classes(self, most: int) -> None:
        """In the order that the page offers. Each true label among the copies takes an act."""
        offered = [each["label"] for each in self.tab.get("book")["classes"]]
        for label in offered:
            copies = self.tab.client.get("copies", params={"label": label}).json()
            selections: dict[str | None, list[Member]] = {}
            for page, box, _ in copies[:SHOWN]:
                selections.setdefault(self._label_of((page, box)), []).append((page, box))
            selections.pop(None, None)
            for true, members in sorted(selections.items(), key=lambda own: own[0] == label):
                if self.acts == most:
                    return
                seen = self.tab.seen
                self.tab.post("copies/label", members=members, label=true)
                self.acts += self.tab.seen > seen

    def _label_of(self, member: Member) -> str | None:
        """Nothing for a blot, a part of a symbol, or several."""
        page, (left, top, right, bottom) = member
        boxes = np.array([box for box, _ in self.truth[page]])
        shared = np.minimum(boxes[:, 2], right) - np.maximum(boxes[:, 0], left)
        joint = np.maximum(boxes[:, 2], right) - np.minimum(boxes[:, 0], left)
        overlaps = shared / joint * ((boxes[:, 1] < bottom) & (top < boxes[:, 3]))
        return self.truth[page][overlaps.argmax()][1] if overlaps.max() > SAME_BOX else None
