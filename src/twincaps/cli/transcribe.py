"""`twincaps transcribe`: print and write each page as soon as it is read."""

import json
from argparse import Namespace
from pathlib import Path

from PIL import Image

from twincaps.cli.answers import Failure, Query
from twincaps.cli.inputs import each_page, opened_index, picture_files
from twincaps.cli.overwriting import PAGE, check_output
from twincaps.cli.page_files import PageFiles
from twincaps.cli.proof_page import ProofPage
from twincaps.errors import TwincapsError, UsageError
from twincaps.pages.records import Transcription
from twincaps.pages.spelling import Spelling
from twincaps.pages.transcribing import PageReader
from twincaps.pages.truth import errors, true_symbols
from twincaps.progress import log, progress_bar, warn_of
from twincaps.reporting.escaping import for_terminal


def transcribe(arguments: Namespace) -> None:
    paths = picture_files(arguments.pages)
    _check(arguments, paths)
    reader = PageReader(opened_index(arguments), arguments.direction, arguments.false_accept)
    truths = _truths(arguments.truth, paths, reader.spelling) if arguments.truth else {}
    files = PageFiles(arguments, reader.spelling.joint) if arguments.out else None
    proof = (
        ProofPage(arguments.html, arguments.direction, reader.spelling.joint)
        if arguments.html
        else None
    )

    def read(query: Query, picture: Image.Image) -> Transcription:
        page = reader.read(picture, query.path, query.page or 1)
        if files:
            files.write(query, page, picture)
        if proof:
            proof.add(query, page, picture)
        return page

    failed = total = wrong = 0
    try:
        with progress_bar("Transcribing", len(paths)) as bar:
            for path in paths:
                pages = []
                for number, page in enumerate(each_page(path, read)):
                    total, bar.total = total + 1, bar.total + bool(number)
                    bar.clear()
                    _print(page, arguments.json)
                    bar.update()
                    if isinstance(page, Failure):
                        failed += 1
                    else:
                        pages.append(page)
                if path in truths:
                    own = errors(pages, truths[path], reader.spelling)
                    log.info("%s: %s", for_terminal(path), _rate(own, len(truths[path])))
                    wrong += own
    finally:
        if proof:
            proof.write()
    if truths:
        log.info("Symbol error rate: %s", _rate(wrong, sum(len(truths.get(p, [])) for p in paths)))
    if failed:
        raise TwincapsError(f"{failed:,} of {total:,} pages could not be read.")


def _check(arguments: Namespace, paths: list[str]) -> None:
    if (arguments.page_xml or arguments.alto) and not arguments.out:
        raise UsageError("--page-xml and --alto write a file for each page. Add --out DIR.")
    if arguments.out and arguments.truth and arguments.out.resolve() == arguments.truth.resolve():
        raise UsageError("--out would write over the true texts. Choose another folder.")
    if arguments.html:
        check_output(arguments.html, PAGE, [arguments.references, *paths])


def _truths(folder: Path, paths: list[str], spelling: Spelling) -> dict[str, list[str]]:
    files = {path: folder / f"{Path(path).stem}.txt" for path in paths}
    found = {path: true_symbols(file, spelling) for path, file in files.items() if file.is_file()}
    if not found:
        raise UsageError(f"There is no {files[paths[0]]}. Give each page a text file of its name.")
    warn_of("These have no true text, and are not counted", [p for p in paths if p not in found])
    return found


def _print(page: Transcription | Failure, as_json: bool) -> None:
    if isinstance(page, Failure):
        log.error("%s", for_terminal(page.error))
    if as_json:
        print(json.dumps(page.record()), flush=True)
    elif isinstance(page, Transcription):
        print("".join(f"{for_terminal(line.text)}\n" for line in page.lines), end="", flush=True)


def _rate(wrong: int, symbols: int) -> str:
    return f"{wrong / max(1, symbols):.1%} ({wrong:,} errors in {symbols:,} symbols)"
