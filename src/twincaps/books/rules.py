"""Ruled lines and underlining, which are ink but no writing."""

import numpy as np
from scipy import ndimage

from twincaps.images.planes import Mask


def pen_of(inked: Mask) -> float:
    """A stroke's area over its length, which is a quarter of its outline's steps times π/2."""
    steps = sum(np.count_nonzero(own[1:] != own[:-1]) for own in (inked, inked.T))
    return max(1.0, 8 / np.pi * np.count_nonzero(inked) / max(1, steps))


def find_rules(inked: Mask, length: int) -> Mask:
    """Long lines that run across, but not where a stroke crosses them."""
    if length > inked.shape[1]:
        return np.zeros_like(inked)
    loose = inked.copy()  # a rule may waver, and have small breaks
    loose[1:] |= inked[:-1]
    loose[:-1] |= inked[1:]
    rules = np.zeros_like(inked)
    busy = np.flatnonzero(loose.sum(1) >= 0.9 * length)
    nearly = (
        ndimage.uniform_filter1d(loose[busy].astype(np.float32), length, mode="constant") > 0.98
    )
    rules[busy] = ndimage.maximum_filter1d(nearly, length + length // 10)
    if not rules.any():
        return rules
    # Where a stroke crosses or touches, the ink is thicker than the rule's usual.
    runs = ndimage.label(inked, [[0, 1, 0]] * 3)[0]
    thickness, on_rule = np.bincount(runs[inked], minlength=1), rules & inked
    numbers, count = ndimage.label(rules)
    owners, own = numbers[on_rule], runs[on_rule]
    usuals = np.r_[0, ndimage.median(thickness[own], owners, np.arange(1, count + 1))]
    is_rule = np.zeros(len(thickness), dtype=bool)
    is_rule[own[thickness[own] <= 1.4 * usuals[owners] + 0.7]] = True
    return np.asarray(is_rule[runs])


def beside(rules: Mask, reach: int) -> Mask:
    """Where the frayed edges, ends and crossings of rules that run across are left."""
    if not rules.any():
        return rules
    return np.asarray(ndimage.maximum_filter(rules, (int(2 * pen_of(rules)) + 3, reach)))
