import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from twincaps.pages.valleys import valleys


@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(1, 6))
def test_valleys_are_scipys(seed, length, distance):
    random = np.random.default_rng(seed)
    curve = random.random(length).repeat(random.integers(1, 4, length))
    expected, _ = find_peaks(-curve, -0.6, prominence=0.25, distance=distance)
    assert valleys(curve, 0.6, 0.25, distance) == expected.tolist()
