"""Write the text that comes with the line reader: that of the books which it was pretrained on.

python -m benchmarks.books.texts BOOKS

BOOKS is the `data.path` of pretraining. The held-out books are left out.
"""

import lzma
import sys
from pathlib import Path

from twincaps.books.formats.typed_lines import TypedFiles
from twincaps.books.learning.known_texts import FILE
from twincaps.books.learning.typed_books import TypedBooks

if __name__ == "__main__":
    books, texts = TypedBooks(Path(sys.argv[1])), []
    for folder in sorted({*books.folders} - {*books.held_out()}):
        (files := TypedFiles()).add(folder)
        texts.append("\n".join(text for _, text in files.lines))
    FILE.write_bytes(lzma.compress("\n\n".join(text for text in texts if len(text) > 2).encode()))
