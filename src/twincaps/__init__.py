"""One-shot image recognition with Siamese and capsule networks."""

from typing import TYPE_CHECKING

from twincaps._version import __version__
from twincaps.errors import TwincapsError
from twincaps.startup import lazy_names

if TYPE_CHECKING:
    from twincaps.books.learning.learner import learn
    from twincaps.books.reading.reader import Reader
    from twincaps.books.transcribing import transcribe
    from twincaps.books.transcription import Line, Symbol, Transcription
    from twincaps.evaluation.suite import evaluate
    from twincaps.recognition.recognizer import Explanation, Match, Prediction, Recognizer

__all__ = [
    "Explanation",
    "Line",
    "Match",
    "Prediction",
    "Reader",
    "Recognizer",
    "Symbol",
    "Transcription",
    "TwincapsError",
    "__version__",
    "evaluate",
    "learn",
    "transcribe",
]
__getattr__ = lazy_names(
    __name__,
    {
        "evaluation.suite": "evaluate",
        "recognition.recognizer": "Explanation Match Prediction Recognizer",
        "books.learning.learner": "learn",
        "books.reading.reader": "Reader",
        "books.transcribing": "transcribe",
        "books.transcription": "Line Symbol Transcription",
    },
)
