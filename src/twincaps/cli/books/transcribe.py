"""`twincaps transcribe` and `segment`: print and write each page as soon as it is read."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch

from twincaps.books.formats.page_paths import (
    LAYOUT,
    PROOF,
    PageProvenance,
    page_paths,
    pictures_of,
)
from twincaps.books.formats.typed_lines import TypedFiles
from twincaps.books.layout.page import Scan, Segmenter, opened_scans
from twincaps.books.learning.learner import Learner
from twincaps.books.learning.sample import sample_scans
from twincaps.books.learning.sources import LoadedSources
from twincaps.books.network import network_path
from twincaps.books.reading.reader import Reader, is_reader
from twincaps.books.spelling import Spelling
from twincaps.books.transcribing import PageReader
from twincaps.books.transcription import Transcription
from twincaps.cli.answers import Failure, Query
from twincaps.cli.books.page_files import PageFiles
from twincaps.cli.books.proof_page import ProofPage
from twincaps.cli.books.truths import Truths
from twincaps.cli.inputs import each_page, input_files, opened_index
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.formats.output_record import contents
from twincaps.formats.outputs import OutputFile
from twincaps.models.devices import keep_freed_memory
from twincaps.progress import log, progress_bar
from twincaps.recognition.index import Index
from twincaps.reporting.escaping import for_terminal


def transcribe(arguments: Namespace) -> None:
    paths = _paths(arguments, takes_xml=True)
    if arguments.out and arguments.truth and arguments.out.resolve() == arguments.truth.resolve():
        raise UsageError("--out would write over the true texts. Choose another folder.")
    reads_with: Reader | Index
    inputs: list[PathLike]
    if is_reader(arguments.references):
        _refuse_with_a_reader(arguments)
        reads_with = Reader.load(arguments.references, arguments.device)
        arguments.direction, inputs = (
            reads_with.direction_for(arguments.direction),
            [arguments.references],
        )
    else:
        _refuse_typed_lines(arguments.references)
        reads_with = opened_index(arguments)
        arguments.direction, inputs = (
            arguments.direction or "ltr",
            input_files(arguments, reads_with),
        )
        inputs.append(network_path("line_reader", arguments.line_reader))
    segmenter = Segmenter.load(arguments.line_finder, arguments.device, arguments.direction)
    first = PageReader.of(reads_with, segmenter, arguments.false_accept, arguments.plain)
    truths = Truths(arguments.truth, paths, first.spelling) if arguments.truth else None
    inputs += truths.files.values() if truths else []

    @cache  # on the first page that may be written, so that a refusal need not wait for it
    def pages() -> PageReader:
        keep_freed_memory()
        if isinstance(reads_with, Index) and arguments.quick:
            return first
        reader = reads_with
        if isinstance(reader, Index):
            learner = Learner(
                segmenter.finder, arguments.direction, arguments.steps, arguments.line_reader
            )
            reader = learner.from_pages(LoadedSources(reader), sample_scans(paths, str)) or reader
        # Reading gives torch only short jobs, between which its other threads would spin.
        torch.set_num_threads(1)
        return PageReader.of(reader, segmenter, arguments.false_accept, arguments.plain)

    _read_all(arguments, paths, inputs, lambda *page: pages().read(*page), first.spelling, truths)


def _refuse_typed_lines(source: Path) -> None:
    """As references, each line would be one symbol."""
    if source.is_dir() and (typed := TypedFiles()).add(source) and typed.lines:
        raise UsageError(
            f"{source} has typed lines. Give it to `twincaps learn`, with --out book.reader, and "
            "transcribe with that file."
        )


def _refuse_with_a_reader(arguments: Namespace) -> None:
    for name in ("model", "characters", "steps", "line_reader"):
        if getattr(arguments, name) is not None:
            raise UsageError(
                f"--{name.replace('_', '-')} is for learning from references, and "
                f"{arguments.references} is a reader, which has learnt. Leave it out."
            )


def segment(arguments: Namespace) -> None:
    paths = _paths(arguments, takes_xml=False)
    _read_all(
        arguments,
        paths,
        [],
        Segmenter.load(arguments.line_finder, arguments.device, arguments.direction).read,
        None,
        None,
    )


def _paths(arguments: Namespace, takes_xml: bool) -> list[str]:
    if (arguments.page_xml or arguments.alto) and not arguments.out:
        raise UsageError("--page-xml and --alto write a file for each page. Add --out DIR.")
    return page_paths(arguments.pages, takes_xml)


def _read_all(
    arguments: Namespace,
    paths: list[str],
    inputs: Sequence[PathLike],
    read: Callable[[Scan, str, int], Transcription],
    spelling: Spelling | None,
    truths: Truths | None,
) -> None:
    inputs = [
        *inputs,
        *paths,
        *(pictures := pictures_of(paths)),
        network_path("line_finder", arguments.line_finder),
    ]
    files = PageFiles(arguments, paths, inputs, spelling) if arguments.out else None
    proof = None
    if arguments.html:
        source = PageProvenance(PROOF if spelling else LAYOUT, arguments.pages, contents(pictures))
        file = OutputFile(arguments.html, source, inputs, arguments.overwrite, is_extra=True)
        proof = ProofPage(file, paths, arguments.direction, spelling)

    def work(query: Query, scan: Scan) -> tuple[Query, Transcription]:
        if files:
            files.check(query, scan)
        page = read(scan, query.path, query.page or 1)
        if files:
            files.write(query, page, scan)
        if proof:
            proof.add(query, page, scan.picture)
        return query, page

    failed = refused = total = 0
    is_whole = False
    try:
        with progress_bar("Transcribing" if spelling else "Finding lines", len(paths)) as bar:
            for path in paths:
                pages = []
                for number, found in enumerate(each_page(path, work, opened_scans)):
                    total, bar.total = total + 1, bar.total + bool(number)
                    bar.clear()
                    if isinstance(found, Failure):
                        failed, refused = failed + 1, refused + found.is_refusal
                        _print_failure(found, arguments.json)
                    else:
                        _print(*found, arguments.json, spelling, is_first=total == failed + 1)
                        pages += [found[1]] if truths else []
                    bar.update()
                if truths:
                    truths.count(path, pages)
        is_whole = not failed
    finally:
        if proof:
            proof.write(is_whole)
    if truths:
        truths.say_total()
    if failed:
        fates = {
            "could not be read": failed - refused,
            "were left out, to keep the files that are there": refused,
        }
        said = (f"{count:,} of {total:,} pages {fate}." for fate, count in fates.items() if count)
        raise TwincapsError(" ".join(said))


def _print_failure(failure: Failure, as_json: bool) -> None:
    log.error("%s", for_terminal(failure.error))
    if as_json:
        print(json.dumps(failure.record()), flush=True)


def _print(
    query: Query, page: Transcription, as_json: bool, spelling: Spelling | None, is_first: bool
) -> None:
    """An empty line parts the pages."""
    for warning in page.warnings:
        log.warning("%s: %s", for_terminal(str(query)), warning)
    if as_json:
        print(json.dumps(page.record()), flush=True)
    elif spelling:
        text = "".join(f"{for_terminal(line.text)}\n" for line in page.lines)
        print(text if is_first else f"\n{text}", end="", flush=True)
    else:
        counts = {"line": len(page.lines), "region": len({line.region for line in page.lines})}
        said = " in ".join(f"{n:,} {name}{'s' * (n != 1)}" for name, n in counts.items())
        print(f"{for_terminal(str(query))}: {said}", flush=True)
