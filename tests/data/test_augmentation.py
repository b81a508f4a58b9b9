import numpy as np
import pytest
import torch
from scipy.ndimage import label

from twincaps.data import Augmentation
from twincaps.data.batches.augmentation import draw_noise
from twincaps.data.batches.warping import affine_grid
from twincaps.images.planes import moments
from twincaps.images.preparation import HALF_WIDTH

SHAPE = (40, 3, 2)


def augmented(images, **settings):
    noise = draw_noise(SHAPE, seed=0, step=0)
    return Augmentation(**settings)(images, noise).view(images.shape)


def test_no_augmentation_changes_nothing():
    images = torch.rand(*SHAPE, 1, 8, 8)
    torch.testing.assert_close(augmented(images), images)


def test_a_whole_group_takes_one_of_the_eight_turns_and_mirrors():
    images, seen = torch.rand(*SHAPE, 1, 8, 8), set()
    for before, after in zip(images, augmented(images, turns=True), strict=True):
        views = [x.rot90(turns, (-2, -1)) for x in (before, before.flip(-1)) for turns in range(4)]
        (view,) = [n for n, view in enumerate(views) if torch.allclose(view, after, atol=1e-4)]
        seen.add(view)
    assert len(seen) == 8


def test_all_drawings_of_a_class_take_the_same_cut():
    images = torch.arange(3.0).view(1, 3, 1, 1, 1, 1).expand(*SHAPE, 1, 8, 8)
    spliced = augmented(images, splice=1.0)
    assert torch.equal(spliced[:, :, 0], spliced[:, :, 1])
    assert (spliced.std((-2, -1)) > 0.1).all()


def test_colour_pictures_are_never_turned_or_spliced():
    images = torch.rand(*SHAPE, 3, 8, 8)
    torch.testing.assert_close(
        augmented(images, turns=True, splice=1, thicken=1, dots=1, rough=1), images
    )


def test_the_grid_is_torchs():
    poses = torch.randn(3, 2, 3)
    expected = torch.nn.functional.affine_grid(poses, [3, 1, 5, 8], align_corners=False)
    torch.testing.assert_close(affine_grid(poses, 5, 8), expected)


def rings(radius=14):
    """Every class is one ring, as the `ink` preparation would frame it."""
    places = torch.arange(48) - 23.5
    ring = (1.7 - (torch.hypot(places[:, None], places) - radius).abs()).clamp(0, 1)
    return ring.expand(*SHAPE, 1, 48, 48)


def marks_and_holes(images):
    """Of each drawing: (groups, classes, images, 2)."""
    planes = images.flatten(0, 3).numpy() > 0.4
    found = [(label(own, np.ones((3, 3)))[1], label(~np.pad(own, 1))[1] - 1) for own in planes]
    return np.reshape(found, (*SHAPE, 2))


def test_a_dotted_class_has_the_same_one_to_three_dots_in_each_drawing():
    marks = marks_and_holes(augmented(rings(), dots=0.3))[..., 0]
    assert ((marks[..., 0] > 1).sum(1) == 1).all() and set(marks.flat) == {1, 2, 3, 4}
    assert (marks[..., 0] == marks[..., 1]).mean() > 0.95


def test_a_fragment_loses_part_of_its_relative_and_a_neighbour_adds_to_it():
    holes = marks_and_holes(augmented(rings(), fragments=0.3))[..., 1]
    assert ((holes == 0).sum(1) == 1).all()
    whole = augmented(rings(), elongate=1e-6)
    crowded = augmented(rings(), neighbours=0.3)
    assert (((crowded - whole).abs().mean((3, 4, 5)) > 0.02).sum(1) == 1).all()
    assert set(marks_and_holes(crowded)[..., 1].flat) >= {1, 2}


def test_new_classes_are_framed_as_the_preparation_would_frame_them():
    images = augmented(rings(), fragments=0.3, neighbours=0.3, elongate=1).flatten(0, 3).numpy()
    centres, spreads = zip(*map(moments, images), strict=True)
    assert np.median(np.abs(np.array(centres) - 24)) < 0.5
    assert np.median(spreads) == pytest.approx(24 / HALF_WIDTH, rel=0.05)


@pytest.mark.parametrize("setting", [{"rough": 1}, {"coarse": 1}, {"warp": 0.07}], ids=str)
def test_a_pen_or_a_warp_changes_each_drawing_but_keeps_its_shape(setting):
    images = augmented(rings(), **setting)
    assert ((images - rings()).abs().mean((3, 4, 5)) > 0.005).all()
    assert 0 <= images.min() <= images.max() <= 1
    assert (marks_and_holes(images) == 1).all(-1).mean() > 0.9


def test_the_first_releases_random_numbers_are_still_drawn():
    expected = np.random.default_rng([5, 7, 1]).random((*SHAPE, 17), dtype=np.float32)
    np.testing.assert_array_equal(draw_noise(SHAPE, seed=5, step=7)[..., :17], expected)
