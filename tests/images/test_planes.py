import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from twincaps.images import planes


@given(
    arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.floats(0.125, 255, width=32),
        fill=st.nothing(),
    )
)
def test_the_quick_measures_are_the_libraries_to_the_last_bit(plane):
    assert planes.quantile(plane, 0.75) == np.quantile(plane, 0.75)
    assert planes.median(plane) == np.median(plane)
    assert (
        planes.pen_width(plane) == 2 * plane.sum() / np.hypot(*np.gradient(np.pad(plane, 2))).sum()
    )
    assert np.array_equal(
        planes.dilated(plane > 99), ndimage.binary_dilation(plane > 99, np.ones((3, 3)))
    )
