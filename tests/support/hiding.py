"""Hide the places that a map names, and as much other ink."""

import numpy as np
from scipy import ndimage

from twincaps.recognition.explaining import explained

SHARE = 0.15


def moves(model, pictures, random):
    """How the score moves: (for a match, against it) × (the named ink, other ink).

    The other ink is hidden in patches of a like size, since scattered pixels would be too easy.
    """
    found, ink = explained(model, pictures), pictures[0, 0].ravel() / 255

    def first_share(ranks):
        order = np.argsort(-np.where(ink > 0, ranks, -np.inf))
        return order[ink[order].cumsum() <= SHARE * ink.sum()]

    def move(places):
        hidden = pictures.copy()
        hidden[0, 0].flat[places] = 0
        return float(model.scores(*model.embed([hidden]).split(1))) - found.score

    results = []
    for sign in (1, -1):
        named, others = first_share(sign * found.maps[0].ravel() / ink.clip(1e-6)), []
        for _ in range(4):
            noise = random.normal(size=pictures.shape[2:])
            field = ndimage.gaussian_filter(noise, len(noise) / 10).ravel()
            field[named] = -np.inf
            others.append(move(first_share(field)))
        results.append([move(named), np.mean(others)])
    return results
