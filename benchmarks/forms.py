"""How many of 100 validation drawings keep their label in each form of image.

python -m benchmarks.forms [MODEL_FILE]
"""

import sys

from tests.forms import FORMS, labels_kept
from twincaps import Recognizer
from twincaps.data import Omniglot

if __name__ == "__main__":
    recognizer, samples = Recognizer.load(*sys.argv[1:2]), Omniglot().samples("validation")
    for form in FORMS:
        print(f"{form.__name__:28}{labels_kept(recognizer, samples, form):4}", flush=True)
