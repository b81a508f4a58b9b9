"""Small models, image sets and folders of drawings."""

from pathlib import Path

import numpy as np
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from twincaps.cli.hydra_app import CONF
from twincaps.data import Preparation
from twincaps.data.image_set import ImageSet
from twincaps.data.sources.glyphs import draw_glyph
from twincaps.jobs.twin_task import new_model
from twincaps.models import Siamese

MODELS = ["koch", "sabour", "deepcaps1", "deepcaps2", "stacked", "twincaps_small", "twincaps"]


def config_of(*overrides):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = OmegaConf.to_container(compose("train", list(overrides)), resolve=True)
    return config | {"overrides": list(overrides)}


def shipped_model(name, *overrides):
    config = config_of(f"model={name}", *overrides)
    torch.manual_seed(config["seed"])
    return new_model(config)


def tiny_model(kind="ink", side=16):
    encoder = {"widths": [4, 8], "depths": [0, 1], "cell_dim": 4}
    return Siamese(
        "tiny",
        Preparation(kind, side, side),
        {"_target_": "twincaps.models.ResidualCapsules", **encoder},
        {"_target_": "twincaps.models.LocalMatching"},
    )


def image_set(class_sizes, groups=1):
    """Blank images. The n-th image of every class is by drawer n."""
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    count = len(labels)
    return ImageSet(
        store=np.zeros((count, 1, 8, 8), np.uint8),
        rows=np.arange(count),
        samples=np.full(count, None),
        classes=np.array([f"class{label:04}" for label in labels], dtype=object),
        groups=np.array([f"group{label % groups}" for label in labels], dtype=object),
        drawers=np.concatenate([np.arange(size) for size in class_sizes]),
    )


def glyph(character, drawer=0):
    """Each character is of another alphabet, so that they are easy to tell apart."""
    return draw_glyph(100 + character, 0, drawer)


def likeness(one, other):
    one, other = (x.ravel().astype(float) for x in (one, other))
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def save_glyph(path, character, drawer=0):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    glyph(character, drawer).save(path)
    return path


def class_folders(folder, classes, images, first=0):
    for character in range(first, first + classes):
        for drawer in range(images):
            save_glyph(Path(folder) / f"c{character:02}" / f"{drawer}.png", character, drawer)
    return Path(folder)


def add_litter(folder):
    for name in (".DS_Store", "._0.png", "Thumbs.db", "notes.txt", "__MACOSX/c00/0.png"):
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"\0\5\26\7")
    save_glyph(Path(folder) / ".thumbnails" / "0.png", 0)


SMALL_DINO = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 28}


def saved_backbone(kind, **settings):
    """A model of the hub's kind, with random weights, in the folder `hub`."""
    import transformers

    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **settings))
    model.save_pretrained("hub")
    Path("hub/preprocessor_config.json").write_text(
        '{"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.5, 0.5]}'
    )
    return model.eval()
