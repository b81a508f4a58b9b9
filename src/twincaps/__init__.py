"""One-shot image recognition with Siamese and capsule networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twincaps.errors import TwincapsError

if TYPE_CHECKING:
    from twincaps.evaluation.one_call import evaluate
    from twincaps.pages.learning.learning import learn
    from twincaps.pages.reading.reader import Reader
    from twincaps.pages.records import Line, Symbol, Transcription
    from twincaps.pages.transcribing import transcribe
    from twincaps.recognition.recognizer import Explanation, Match, Prediction, Recognizer

__version__ = "0.3.0"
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
_HOMES = {
    "evaluate": "evaluation.one_call",
    "learn": "pages.learning.learning",
    "Reader": "pages.reading.reader",
    "transcribe": "pages.transcribing",
    **dict.fromkeys(["Line", "Symbol", "Transcription"], "pages.records"),
}


def __getattr__(name: str) -> Any:
    # On first use, so that `twincaps --help` does not wait for torch.
    if name in __all__:
        return getattr(
            import_module(f"twincaps.{_HOMES.get(name, 'recognition.recognizer')}"), name
        )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
