"""Train with a Lightning Trainer and no Hydra: python plain_python.py [STEPS]"""

import sys

from lightning import Trainer

from twincaps import Recognizer
from twincaps.data import Augmentation, Dense, Glyphs, Preparation
from twincaps.models import Siamese, save_model
from twincaps.training import CouplesDataModule, SiameseModule

model = Siamese(
    "mine",
    Preparation("ink", height=32, width=32),
    encoder={"_target_": "twincaps.models.ResidualCapsules", "widths": [16, 32, 64]},
    head={"_target_": "twincaps.models.Cosine"},
)
source = Glyphs(train_alphabets=4, held_out_alphabets=1)
data = CouplesDataModule(source, model.preparation, Dense(), Augmentation(degrees=15, turns=True))

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 200
trainer = Trainer(
    max_steps=steps,
    val_check_interval=steps,
    check_val_every_n_epoch=None,
    num_sanity_val_steps=0,
    use_distributed_sampler=False,  # the DataModule shares out the work itself
    devices=1,
    logger=False,
    enable_checkpointing=False,
)
trainer.fit(SiameseModule(model, loss="softmax"), data)
print(f"Validation accuracy: {trainer.callback_metrics['validation/accuracy']:.1%}")

data.calibrate(model)
save_model(model, "mine.safetensors")

first, second = (sample.read() for sample in source.samples("test")[:2])
print(f"Same character: {Recognizer.load('mine.safetensors').verify(first, second):.1%}")
