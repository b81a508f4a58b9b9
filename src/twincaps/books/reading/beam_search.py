"""The likeliest reading of a line's columns: CTC's prefix search (Hannun et al. 2014)."""

from typing import Any

import numpy as np

from twincaps.books.reading.language_model import ORDER, LanguageModel
from twincaps.books.writing.labelled_line import SPACE

BEAM, FAINTEST = 8, 2e-3  # readings that are kept, and the least chance beside the best one's
POWER = 0.75  # of the language model's odds, since the network knows a little of the language too
BONUS = 1.25  # for each symbol: a doubtful one shares its chance among several classes


def beam_search(
    chances: np.ndarray, blanks: np.ndarray, language: LanguageModel | None
) -> list[tuple[int, int]]:
    """Each class that is read, with its first column. The last of `chances` is a word space's."""
    offers: list[list[tuple[int, float]]] = [[] for _ in blanks]
    is_offered = chances > FAINTEST
    for column, number, chance in zip(
        *(x.tolist() for x in (*is_offered.nonzero(), chances[is_offered])), strict=True
    ):
        offers[column].append((SPACE if number == chances.shape[1] - 1 else number, chance))
    # For each reading: its chance with a blank last, and without; its columns; and its context.
    beam: dict[tuple[int, ...], list[Any]] = {(): [1.0, 0.0, (), language and language.start]}
    for column, (blank, offered) in enumerate(zip(blanks.tolist(), offers, strict=True)):
        if not offered:
            for each in beam.values():
                each[:2] = each[0] + each[1], 0.0
            continue
        new = {read: [(x[0] + x[1]) * blank, 0.0, *x[2:]] for read, x in beam.items()}
        for read, (ended, running, columns, context) in beam.items():
            for number, chance in offered:
                before = ended + running
                if (read[-1] if read else SPACE) == number:
                    # Spaces at the start, or side by side, count as one.
                    new[read][1] += chance * (before if number == SPACE else running)
                    before = ended * (number != SPACE)
                if before * chance > FAINTEST / 4:
                    after, odds = language.after(context, number) if language else (None, 1.0)
                    longer = new.setdefault((*read, number), [0.0, 0.0, (*columns, column), after])
                    if (gain := before * chance * odds**POWER * BONUS) > longer[0] + longer[1]:
                        longer[2] = (*columns, column)
                    longer[1] += gain
        ranked = sorted(new.items(), key=lambda own: -own[1][0] - own[1][1])
        best, beam, ends = ranked[0][1][0] + ranked[0][1][1] + 1e-300, {}, set()
        for read, (ended, running, *rest) in ranked:
            if len(beam) == BEAM or (beam and ended + running < FAINTEST * best):
                break
            # Of readings that end alike, the worse could never catch up.
            if (end := (read[1 - ORDER :], ended > running)) not in ends:
                ends.add(end)
                beam[read] = [ended / best, running / best, *rest]
    read, (*_, columns, _) = next(iter(beam.items()))
    return list(zip(read, columns, strict=True))
