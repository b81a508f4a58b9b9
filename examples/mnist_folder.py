"""Write MNIST as class folders, with digits 0 to 4 to train on and 5 to 9 to test on.

python mnist_folder.py FOLDER
"""

import sys
from pathlib import Path

from PIL import Image

from twincaps.data import Mnist

for split, digits in [("train", "01234"), ("validation", "01234"), ("test", "56789")]:
    chosen = [sample for sample in Mnist().samples(split) if sample.label in digits]
    for number, sample in enumerate(chosen[:1000]):
        path = Path(sys.argv[1], split, sample.label, f"{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(sample.read()).save(path)
