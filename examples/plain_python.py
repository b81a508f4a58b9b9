"""Train, test and evaluate with plain Lightning, and no Hydra: python plain_python.py [EPOCHS]"""

import sys

from lightning import Trainer
from torch import nn

import twincaps
from twincaps.data import Augmentation, Dense, Glyphs, Preparation
from twincaps.models import Cosine, Siamese, save_model
from twincaps.training import CouplesDataModule, SiameseModule

encoder = nn.Sequential(
    *(nn.Conv2d(1, 32, 5, stride=2), nn.BatchNorm2d(32), nn.ReLU()),
    *(nn.Conv2d(32, 64, 3, stride=2), nn.BatchNorm2d(64), nn.ReLU()),
    *(nn.Flatten(), nn.Linear(64 * 6 * 6, 128)),
)
model = Siamese("mine", Preparation("ink", height=32, width=32), encoder, Cosine())
source = Glyphs(train_alphabets=4, held_out_alphabets=1)
data = CouplesDataModule(source, model.preparation, Dense(), Augmentation(degrees=15, turns=True))

trainer = Trainer(max_epochs=int(sys.argv[1]) if len(sys.argv) > 1 else 40, devices=1)
trainer.fit(SiameseModule(model, loss="softmax"), data)

module = SiameseModule.load_from_checkpoint(
    trainer.checkpoint_callback.best_model_path, model=model
)
trainer.test(module, data)

for row in twincaps.evaluate(model, source, ways=5, protocols=["within"], baselines=[]):
    print(f"{row['split']}, {row['ways']} ways: {row['accuracy']:.1%}")

data.calibrate(model)
save_model(model, "mine.safetensors")
recognizer = twincaps.Recognizer.load("mine.safetensors", trust=True)
first, second = (sample.read() for sample in source.samples("test")[:2])
print(f"Same character: {recognizer.verify(first, second):.1%}")
