"""Take what was deleted off the disk, and leave the rest of the book as it reads."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from twincaps.books.reading.reader import ReaderState
from twincaps.books.workspace import groups
from twincaps.books.workspace.background.training_data import stamp_of
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.previews import preview_name
from twincaps.books.workspace.readings import snapshot_name
from twincaps.books.workspace.storage.records import Contents, Page
from twincaps.books.workspace.storage.workspace import StaleView
from twincaps.books.writing.training_set import TrainingSet
from twincaps.errors import ImageError
from twincaps.images.decoding import losslessly_encoded, opened


def erase(manuscript: Manuscript, seen: int) -> None:
    readings, contents, context = manuscript.readings, manuscript.contents, manuscript.context
    if seen != contents.revision:
        raise StaleView
    pages = contents.pages.values()
    scans = {*contents.readers, *_files_in_use(manuscript, contents)}
    # An older reading may still have a label or a typed line that was deleted since.
    cached = {snapshot_name(page) for page in pages if readings.current(contents, page)}
    cached |= {*map(preview_name, pages), *[groups.FILE] * groups.are_current(readings, contents)}
    state = None
    if context.state and context.source == readings.contexts.learnt_from():
        is_current = context.source == stamp_of(contents)
        state = context.state if is_current else _without_the_book(context.state)
    with manuscript.workspace.erasing(seen):
        if state:
            cached |= readings.contexts.keep(state, context.source, contents)
        readings.folder.erase_all_but(scans, cached)


def _files_in_use(manuscript: Manuscript, contents: Contents) -> set[str]:
    """The pages that are left of a PDF or a TIFF each get a file, so that the whole one can go."""
    folder, in_use = manuscript.readings.folder, set()
    by_file: dict[str, list[Page]] = defaultdict(list)
    for page in contents.pages.values():
        by_file[page.file].append(page)
    for file, pages in by_file.items():
        if not folder.kept(file).exists():
            in_use |= {page.own_file for page in pages}
            continue
        in_use.add(file)
        with suppress(ImageError), opened(folder.kept(file)) as parts:  # or it shows no page at all
            if len({page.part for page in pages}) < len(parts):
                in_use = in_use - {file} | {page.own_file for page in pages}
                for page in (each for each in pages if not folder.kept(each.own_file).exists()):
                    with suppress(ImageError):  # a damaged page has no pixels to keep
                        folder.keep(
                            losslessly_encoded(parts[(page.part or 1) - 1]()), page.own_file
                        )
    return in_use


def _without_the_book(state: ReaderState) -> ReaderState:
    """Its glyphs and its counts may be of any page. It reads without them until it learns again."""
    training_set = TrainingSet([[] for _ in state.book.labels], state.training_set.gaps)
    return replace(state, training_set=training_set, language=None, lacks="")
