"""How large the line reader is shown one book's lines."""

from collections.abc import Sequence

import numpy as np

from twincaps.books.components import INKED
from twincaps.books.reading.scaling import ScaledLine

STROKES = 1.65  # that a column of Latin print crosses, on average
ROOM = 44  # rows that nearly all the ink should fit in
SMALLEST, LARGEST = 0.85, 1.25
ADVANCE = 18.0  # pixels from one plain symbol to the next
NARROWEST, WIDEST = 0.55, 1.8


def fitting_zoom(lines: Sequence[ScaledLine], advance: float) -> tuple[float, float]:
    """Across and down. Intricate symbols are enlarged, and narrow ones widened.

    `advance` is the usual distance between two symbols' centres in `lines`.
    """
    strokes, spans = [], []
    for line in [each for each in lines if each.profile.any()][:40]:
        inked = line.ink[:, line.profile > 0] > INKED
        strokes.append((inked[1:] & ~inked[:-1]).sum(0).mean())
        rows = np.concatenate([each.rows for each in line.picture.components])
        spans.append(np.ptp(np.quantile(rows, [0.01, 0.99])) * line.down + 1)
    if not strokes:
        return 1, 1
    size = min((np.median(strokes) / STROKES) ** 0.6, ROOM / np.median(spans))
    size = float(np.clip(size, SMALLEST, LARGEST))
    wanted = ADVANCE * max(size, 1) ** 2 / max(advance, 1)
    return float(np.clip(wanted, NARROWEST * size, WIDEST * size)), size
