"""Tell the spaces between words from those between symbols."""

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.matching.geometry import spread

MIN_SPACE = 0.22  # beyond the usual gap, in heights of the line's usual component
FEWEST_SPACES = 0.04  # of the gaps: with fewer that stand well apart, the script has no word spaces
PAGE_WORTH = 3  # gaps: how much the page's usual gap counts in a line's


def gaps_of(components: list[Component], line: LinePicture) -> np.ndarray:
    """A tail that reaches under the symbol before it counts by half."""
    sides = np.zeros((len(components), 2))
    for own, component in zip(sides, components, strict=True):
        core = component.columns[np.abs(component.rows - line.axis) < line.height / 2]
        own += (component.left, component.right)
        own += (core.min(), core.max() + 1) if len(core) else own
    return (sides[1:, 0] - sides[:-1, 1]) / (2 * line.height)


def word_spaces(gaps: list[np.ndarray]) -> list[np.ndarray]:
    """Which of each line's gaps part words. A line may be spaced out, as a heading often is."""
    every = np.concatenate([[], *gaps])
    if not len(every):
        return [own > 0 for own in gaps]
    usual = np.quantile(every, 0.4)
    beyond = [own - max(usual, np.quantile([*own, *[usual] * PAGE_WORTH], 0.4)) for own in gaps]
    every = np.concatenate(beyond)
    # The narrower gaps show the spread within words, however many spaces there are.
    narrow = np.quantile(every, [0.1, 0.5])
    if np.mean(every > max(MIN_SPACE, 2.5 * np.ptp(narrow))) < FEWEST_SPACES:
        return [own > np.inf for own in gaps]
    least = max(MIN_SPACE, 2 * spread(every))
    least = max(0.7 * least, 0.45 * np.median(every[every > least]))
    return [own > least for own in beyond]
