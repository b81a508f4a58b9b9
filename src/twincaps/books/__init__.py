"""The book reader. It uses the framework as any outside project would.

These names train its two networks. They are fetched on first use, since reading needs no Lightning.
"""

from typing import TYPE_CHECKING

from twincaps.startup import lazy_names

if TYPE_CHECKING:
    from twincaps.books.layout.dataset import Layouts
    from twincaps.books.layout.network import LineFinder
    from twincaps.books.layout.training import LayoutDataModule, LineFinderModule
    from twincaps.books.learning.pretraining import LineReaderModule, WritingDataModule
    from twincaps.books.reading.network import LineReader
    from twincaps.books.writing.episodes import Alphabets

__all__ = [
    "Alphabets",
    "LayoutDataModule",
    "Layouts",
    "LineFinder",
    "LineFinderModule",
    "LineReader",
    "LineReaderModule",
    "WritingDataModule",
]
__getattr__ = lazy_names(
    __name__,
    {
        "layout.dataset": "Layouts",
        "layout.network": "LineFinder",
        "layout.training": "LayoutDataModule LineFinderModule",
        "learning.pretraining": "LineReaderModule WritingDataModule",
        "reading.network": "LineReader",
        "writing.episodes": "Alphabets",
    },
)
