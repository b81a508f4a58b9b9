"""How many of 100 validation drawings keep their label in each form of image.

python -m benchmarks.forms [MODEL_FILE]
"""

import sys

from tests.support.forms import FORMS, LabelCheck
from twincaps.data import Omniglot
from twincaps.models import load_model

if __name__ == "__main__":
    check = LabelCheck(load_model(*sys.argv[1:2]), Omniglot().samples("validation"))
    for form in FORMS:
        print(f"{form.__name__:28}{check.labels_kept(form):4}", flush=True)
