"""The valleys of a curve. SciPy's `find_peaks` would add a second to every start, to import."""

import numpy as np


def valleys(curve: np.ndarray, highest: float, depth: float, distance: float) -> list[int]:
    """Their places. Of two that are nearer than `distance`, the lower one stands."""
    starts = np.flatnonzero(np.diff(curve, prepend=np.inf))  # of each level stretch
    levels = curve[starts]
    inner = levels[1:-1]
    is_low = (inner < levels[:-2]) & (inner < levels[2:]) & (inner <= highest)
    places = ((starts[1:-1] + starts[2:] - 1) // 2)[is_low].tolist()
    is_free, found = np.ones(len(curve), dtype=bool), []
    reach = int(np.ceil(distance))
    for place in sorted(places, key=curve.__getitem__):
        if is_free[place]:
            is_free[max(0, place - reach + 1) : place + reach] = False
            if min(_rise(curve[place::-1]), _rise(curve[place:])) >= depth:
                found.append(place)
    return sorted(found)


def _rise(side: np.ndarray) -> float:
    """How far it climbs before it falls below its start."""
    return float(side[: (side < side[0]).argmax() or None].max() - side[0])
