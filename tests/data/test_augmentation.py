import torch

from twincaps.data import Augmentation
from twincaps.data.batches.augmentation import affine_grid, draw_noise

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
    torch.testing.assert_close(augmented(images, turns=True, splice=1.0, thicken=1.0), images)


def test_the_grid_is_torchs():
    poses = torch.randn(3, 2, 3)
    expected = torch.nn.functional.affine_grid(poses, [3, 1, 5, 8], align_corners=False)
    torch.testing.assert_close(affine_grid(poses, 5, 8), expected)
