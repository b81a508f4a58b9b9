"""A task from outside twincaps, in plain Lightning. conf/task/autoencoder.yaml names its parts."""

import torch
from lightning import LightningDataModule, LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader

from twincaps.data import DataSource, Preparation

SIDE = 28


class Autoencoder(LightningModule):
    def __init__(self, hidden: int, lr: float) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(
            nn.Linear(SIDE**2, hidden), nn.ReLU(), nn.Linear(hidden, SIDE**2)
        )

    def step(self, images: Tensor, split: str) -> Tensor:
        loss = nn.functional.binary_cross_entropy_with_logits(self.layers(images), images)
        self.log(f"{split}/loss", loss, sync_dist=split != "train")
        return loss

    def training_step(self, images: Tensor) -> Tensor:
        return self.step(images, "train")

    def validation_step(self, images: Tensor) -> None:
        self.step(images, "validation")

    def test_step(self, images: Tensor) -> None:
        self.step(images, "test")

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.hparams.lr)


class Drawings(LightningDataModule):
    """It names `source`, so it gets the data set that `data` chooses."""

    def __init__(self, source: DataSource, batch_size: int) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)

    def loader(self, split: str) -> DataLoader:
        images = self.hparams.source.load(split, Preparation("ink", SIDE, SIDE))
        pixels = torch.tensor(images.pixels()).flatten(1) / 255
        return DataLoader(pixels, self.hparams.batch_size, shuffle=split == "train")

    def train_dataloader(self) -> DataLoader:
        return self.loader("train")

    def val_dataloader(self) -> DataLoader:
        return self.loader("validation")

    def test_dataloader(self) -> DataLoader:
        return self.loader("test")
