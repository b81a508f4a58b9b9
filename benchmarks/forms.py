"""How many of 100 validation drawings keep their label in each form of image.

python -m benchmarks.forms [MODEL_FILE]
"""

import sys

from tests.forms import FORMS, Trials
from twincaps.data import Omniglot
from twincaps.models import load_model

if __name__ == "__main__":
    trials = Trials(load_model(*sys.argv[1:2]), Omniglot().samples("validation"))
    for form in FORMS:
        print(f"{form.__name__:28}{trials.labels_kept(form):4}", flush=True)
