"""On validation alphabets: are `explain`'s maps true, and do small edits give themselves away?

python -m benchmarks.insight pretrained deepcaps2
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.measuring import REHEARSAL
from tests.support.hiding import moves
from twincaps.data import Omniglot
from twincaps.evaluation.claims import EDITS, Changes, small_changes
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.scoring import ModelScorer, embed_images
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.keys import Limits
from twincaps.models import load_model

COUPLES, TRIALS = (2, 18) if REHEARSAL else (40, 1800)

for name in sys.argv[1:]:
    model, settings = load_model(name), EvaluationSettings(trials=TRIALS, images_per_class=4)
    held_out = HeldOut.of(Omniglot(), "validation", model.preparation, settings, Limits())
    images, trials, random = held_out.images, held_out.within, np.random.default_rng(0)
    # Half of the couples are of one character.
    couples = [[trials.queries[n], trials.references[n, n % 2, 0]] for n in range(COUPLES)]
    found = np.array([moves(model, images.pixels(np.array(x)), random) for x in couples])
    print(name)
    for side, (named, other) in zip(("for", "against"), found.transpose(1, 2, 0), strict=True):
        wins = np.mean(named < other if side == "for" else named > other)
        moved = f"{named.mean():+.2f}; other ink: {other.mean():+.2f}"
        print(f"  hiding what speaks {side}: {moved}; further its way in {wins:.0%}")
    scorer, changes = ModelScorer(model, [embed_images(model, images)]), Changes.of(held_out)
    # Each query comes from another couple, whose edit has the same kind and size and another place.
    swapped = replace(changes, couples=changes.couples.copy(), edited=changes.edited.copy())
    for own in (swapped.couples, swapped.edited):
        own[:, 1] = np.roll(own[:, 1], len(EDITS), axis=0)
    for title, own in (("small_changes", changes), ("with unrelated queries", swapped)):
        row = next(small_changes(scorer, images, own))
        print(
            f"  {title}:",
            *(f"{key} {row[key]:.1%}" for key in ("accuracy", "stroke", "gap", "bend")),
        )
