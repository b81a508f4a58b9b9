"""The first reading: cut each line into pieces, and match runs of them with the references.

It needs no training. The rest of the book reader uses only the names here.
"""

from twincaps.books.matching.classifier import FALSE_ACCEPT, Classifier, Hypothesis
from twincaps.books.matching.read import FirstReading, first_reading

__all__ = ["FALSE_ACCEPT", "Classifier", "FirstReading", "Hypothesis", "first_reading"]
