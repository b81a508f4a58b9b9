import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from twincaps.images.planes import widened


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 20))
def test_widening_is_a_maximum_filter(rows, columns, reach):
    plane, window = np.random.default_rng(0).random((rows, columns)), 2 * reach + 1
    assert (widened(plane, window, 0, 1) == ndimage.maximum_filter(plane, window)).all()
    assert (widened(plane, window, 1) == ndimage.maximum_filter1d(plane, window)).all()
