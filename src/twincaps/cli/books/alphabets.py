"""`cut` and `discover`, which make a folder of references."""

from argparse import Namespace

from twincaps.books.alphabets.chart import cut_chart
from twincaps.books.alphabets.discovery import Unnamed, find_symbols, kinds_of
from twincaps.books.alphabets.labels import read_labels
from twincaps.books.formats.page_paths import page_paths, pictures_of
from twincaps.books.formats.page_picture import page_stem
from twincaps.books.layout.page import Scan, Segmenter, opened_scans
from twincaps.books.layout.straightening import line_pictures
from twincaps.cli.answers import Failure, Query
from twincaps.cli.books.reference_folder import Classes, ReferenceFolder
from twincaps.cli.inputs import each_page
from twincaps.cli.model_commands import opened
from twincaps.errors import TwincapsError
from twincaps.formats.output_record import Provenance, contents
from twincaps.progress import log, progress_bar
from twincaps.reporting.escaping import for_terminal


def cut(arguments: Namespace) -> None:
    inputs = [arguments.chart, *filter(None, [arguments.labels])]
    folder = ReferenceFolder(
        arguments, Provenance("cut", inputs, contents([arguments.chart]), contents(inputs)), inputs
    )
    pictures = []
    for rows in each_page(arguments.chart, lambda _, picture: cut_chart(picture)):
        if isinstance(rows, Failure):
            raise TwincapsError(rows.error)
        if arguments.direction == "rtl":
            rows = [row[::-1] for row in rows]
        pictures += [picture for row in rows for picture in row]
    if not pictures:
        raise TwincapsError(f"No symbols were found in {arguments.chart}. Is it a chart?")
    named = [(number, "") for number in _numbers(len(pictures))]
    if arguments.labels:
        named = read_labels(arguments.labels, len(pictures))
    classes: Classes = {}
    for (label, _), number, picture in zip(named, _numbers(len(named)), pictures, strict=True):
        classes.setdefault(label, {})[number] = picture
    folder.write(classes, {label: text for label, text in named if text})


def discover(arguments: Namespace) -> None:
    paths, symbols, failed = page_paths(arguments.pages), [], 0
    source = Provenance("discover", arguments.pages, contents(pictures_of(paths)))
    folder = ReferenceFolder(arguments, source, paths)
    model = opened(arguments.model, arguments).model

    segmenter = Segmenter.load(arguments.line_finder, arguments.device, arguments.direction)

    def find(query: Query, scan: Scan) -> list[Unnamed]:
        name = page_stem(query.path)[:40] + (f"-p{query.page}" if query.page else "")
        page = segmenter.page(scan)
        for warning in page.warnings:
            log.warning("%s: %s", for_terminal(str(query)), warning)
        return find_symbols(line_pictures(page, page.lines), name, model)

    for path in progress_bar("Finding symbols", len(paths), paths):
        for found in each_page(path, find, opened_scans):
            if isinstance(found, Failure):
                failed += 1
                log.error("%s", for_terminal(found.error))
            else:
                symbols += found
    if not symbols:
        raise TwincapsError("No writing was found, so there is nothing to group.")
    kinds = kinds_of(symbols, model)
    classes = {
        label: {
            "-".join(map(str, [number, each.page, *each.box])): each.picture
            for number, each in zip(_numbers(len(kind)), kind, strict=True)
        }
        for label, kind in zip(_numbers(len(kinds)), kinds, strict=True)
    }
    folder.write(classes, {})
    if failed:
        raise TwincapsError(f"{failed:,} of the pages could not be read.")


def _numbers(count: int) -> list[str]:
    return [f"{number:0{max(2, len(str(count)))}}" for number in range(1, count + 1)]
