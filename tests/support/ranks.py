"""Run as a script: one validation and one step on N ranks, with rank 0's findings saved."""

import sys
from functools import partial

import torch
from lightning import Callback, Trainer

from tests.support.makers import tiny_model
from twincaps.data import Augmentation, Dense, Glyphs, Listed
from twincaps.training import CouplesDataModule, SiameseModule


class Recorder(Callback):
    def on_validation_end(self, trainer, module):
        self.metrics = {k: float(v) for k, v in trainer.callback_metrics.items() if "valid" in k}

    def on_train_batch_start(self, trainer, module, batch, index):
        module.eval()  # BatchNorm frozen

    def on_before_optimizer_step(self, trainer, module, optimizer):
        self.gradient = torch.cat([p.grad.flatten() for p in module.parameters()])


def measure(ranks):
    found = []
    for couples, loss in [(Dense(2, 3, 2), "softmax"), (Listed(6), "bce")]:
        torch.manual_seed(0)
        model, recorder = tiny_model("raw"), Recorder()
        # 513 validation images: an odd count, and the last batch leaves rank 1 with none.
        source = Glyphs(1, 1, characters=171, drawers=3)
        jitter = Augmentation(degrees=15, turns=True, splice=0.5)
        data = CouplesDataModule(source, model.preparation, couples, jitter)
        trainer = Trainer(
            accelerator="cpu",
            devices=ranks,
            strategy="ddp" if ranks > 1 else "auto",
            max_steps=1,
            num_sanity_val_steps=-1,
            use_distributed_sampler=False,
            callbacks=[recorder],
            logger=False,
            enable_checkpointing=False,
        )
        trainer.fit(SiameseModule(model, loss, partial(torch.optim.SGD, lr=0)), data)
        found.append({"gradient": recorder.gradient, **recorder.metrics})
    return found if trainer.is_global_zero else None


if __name__ == "__main__" and (found := measure(ranks=2)):
    torch.save(found, sys.argv[1])
