"""The arguments of the book reader's commands."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from twincaps.cli.arguments import (
    DEVICE,
    MODEL,
    REFERENCES,
    WRITES,
    add_command,
    count,
    false_accept,
)


def add_book_commands(commands: Any) -> None:
    add = partial(add_command, commands)
    lines = argparse.ArgumentParser(add_help=False)
    lines.add_argument("--line-finder", metavar="FILE", help="one that you have fine-tuned")
    learns = argparse.ArgumentParser(add_help=False)
    learns.add_argument("--line-reader", metavar="FILE", help="one that you have pretrained")
    learns.add_argument(
        "--steps",
        type=count,
        metavar="N",
        help="of learning (default: 400, or 1,000 from typed lines)",
    )
    pages = lines, WRITES
    learn = add("books.learn:learn", "teach a reader one book", MODEL, learns, *pages)
    learn.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE",
        help="references, a font, line pictures with .gt.txt, PAGE or ALTO with text, or a reader",
    )  # fmt: skip
    learn.add_argument("--out", type=Path, metavar="FILE", required=True, help="the reader")
    learn.add_argument(
        "--pages", nargs="+", action="extend", default=[], metavar="PAGE",
        help="with no text, to teach itself from",
    )  # fmt: skip
    learn.add_argument(
        "--text", nargs="+", action="extend", default=[], type=Path, metavar="FILE",
        help="plain text in the book's language and spelling",
    )  # fmt: skip
    learn.add_argument("--characters", metavar="TEXT", help="which to take from a font")
    learn.add_argument(
        "--checked",
        action="store_true",
        help="learn too from lines of XML that are still as twincaps read them",
    )
    _add_direction(learn, None)
    _page_arguments(
        add(
            "books.transcribe:transcribe",
            "read whole pages, with a reader or after learning from references",
            REFERENCES,
            MODEL,
            false_accept(0.2),
            learns,
            *pages,
        ),
        add(
            "books.transcribe:segment", "find the lines of pages, in reading order", DEVICE, *pages
        ),
        add(
            "books.alphabets:cut",
            "make a folder of references from a chart of symbols",
            MODEL,
            WRITES,
        ),
        add(
            "books.alphabets:discover",
            "make a folder of references from pages alone",
            MODEL,
            *pages,
        ),
    )

    serve = add(
        "books.serve:serve", "draw, transcribe and correct in the browser", MODEL, lines, learns
    )
    serve.add_argument(
        "workspace", nargs="?", type=Path, default="twincaps-workspace", metavar="WORKSPACE",
        help="the folder that keeps your work (default: twincaps-workspace)",
    )  # fmt: skip
    serve.add_argument("--port", type=_port, metavar="N", help="default: 8642, or any free one")
    serve.add_argument("--no-browser", action="store_true", help="only print the address")


def _page_arguments(
    transcribe: argparse.ArgumentParser,
    segment: argparse.ArgumentParser,
    cut: argparse.ArgumentParser,
    discover: argparse.ArgumentParser,
) -> None:
    for own in (transcribe, segment, discover):
        own.add_argument(
            "pages",
            nargs="+",
            metavar="PAGE",
            help="pictures, PDFs, folders, or PAGE or ALTO files",
        )
        _add_direction(own, None if own is transcribe else "ltr")
    for own, shown in ((transcribe, "each line's reading"), (segment, "the lines on the page")):
        own.add_argument("--json", action="store_true", help="one JSON object for each page")
        own.add_argument(
            "--out", type=Path, metavar="DIR", help="also write each page's files here"
        )
        own.add_argument("--page-xml", action="store_true", help="and PAGE XML")
        own.add_argument("--alto", action="store_true", help="and ALTO")
        own.add_argument("--html", type=Path, metavar="FILE", help=f"show {shown}")
    transcribe.add_argument("--quick", action="store_true", help="do not learn the book first")
    transcribe.add_argument("--plain", action="store_true", help="leave out the marks of doubt")
    transcribe.add_argument("--truth", type=Path, metavar="DIR", help="count errors against these")
    discover.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new folder")
    cut.add_argument("chart", metavar="CHART", help="a picture of an alphabet table")
    cut.add_argument("out", type=Path, metavar="OUT", help="a new folder")
    cut.add_argument("--labels", type=Path, metavar="FILE", help="their names, in reading order")
    cut.add_argument("--direction", choices=["ltr", "rtl"], default="ltr", help="of the rows")


def _add_direction(parser: argparse.ArgumentParser, default: str | None) -> None:
    usual = default or "a reader's own, or ltr"
    parser.add_argument(
        "--direction", choices=["ltr", "rtl", "ttb"], default=default,
        help=f"of the writing; ttb has its columns from the right (default: {usual})",
    )  # fmt: skip


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
