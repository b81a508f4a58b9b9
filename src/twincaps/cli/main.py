"""The `twincaps` command: its arguments, and which function each subcommand runs."""

import argparse
import sys
from pathlib import Path
from pkgutil import resolve_name

from twincaps import __version__
from twincaps.console import command
from twincaps.files import expanded
from twincaps.startup import loaded

HYDRA_COMMANDS = {"train": "train a model and evaluate it", "evaluate": "score a model file"}
NO_PATHS = ("characters", "baseline", "project", "entity")
EPILOG = """\
train and evaluate take Hydra overrides, group=option and key=value:
  model       twincaps_small, twincaps, koch, sabour, deepcaps1, deepcaps2, stacked,
              protonet, backbone
  data        glyphs, omniglot, omniglot_small1, omniglot_small2, omniglot_vinyals,
              mnist, folder
  couples     dense, dense_small, listed, episodes
  scheduler   one_cycle, cosine, constant
  callbacks   default, early_stopping
  evaluation  quick, full, validation
  trainer     default, cpu, gpu, ddp, ddp_cpu
  logger      csv, wandb, tensorboard, many
  search      optuna
  experiment  table, table_overnight, table_cpu, few_shot, stacked_mnist, record,
              pretrained, minimal, ablation, as_published, recipe_steps, heads,
              koch_trials, line_finder, line_reader
  debug       fast, overfit, profile

examples:
  twincaps predict references/ query.png
  twincaps cut chart.png alphabet --labels labels.txt
  twincaps transcribe alphabet page.jpg
  twincaps learn typed_lines --pages book.pdf --out book.reader
  twincaps segment page.jpg --html lines.html
  twincaps serve
  twincaps train data=omniglot
  twincaps train data=folder data.path=mine init=pretrained
  twincaps train -m experiment=table
  twincaps dashboard
"""


def main() -> None:
    if sys.argv[1:2] and (name := sys.argv[1]) in HYDRA_COMMANDS:
        sys.argv[:2] = [f"twincaps {name}"]
        resolve_name(f"twincaps.cli.{name}:main")()
        return
    arguments = parser().parse_args()
    for name, value in vars(arguments).items():
        setattr(arguments, name, value if name in NO_PATHS else _with_home(value))
    with command():
        loaded(f"twincaps.cli.{arguments.function}")(arguments)


def _with_home(value: object) -> object:
    """A shell leaves the ~ in --out=~/x, and in quotes."""
    if isinstance(value, list):
        return list(map(_with_home, value))
    return type(value)(expanded(value)) if isinstance(value, str | Path) else value


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="twincaps",
        description="One-shot image recognition with Siamese and capsule networks.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="version", version=f"twincaps {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in HYDRA_COMMANDS.items():
        commands.add_parser(name, help=purpose)

    device = argparse.ArgumentParser(add_help=False)
    device.add_argument("--device", help="cpu, cuda, cuda:1 ... (default: a GPU if there is one)")
    model = argparse.ArgumentParser(add_help=False, parents=[device])
    model.add_argument(
        "--model", metavar="FILE", help="a model file, or deepcaps2 (default: pretrained)"
    )
    model.add_argument("--trust", action="store_true", help="allow classes from outside twincaps")
    lines = argparse.ArgumentParser(add_help=False)
    lines.add_argument("--line-finder", metavar="FILE", help="one that you have fine-tuned")
    rate = _false_accept(0.05)
    writes = argparse.ArgumentParser(add_help=False)
    writes.add_argument(
        "--overwrite", action="store_true",
        help="replace files that were changed, or that come from elsewhere",
    )  # fmt: skip
    references = argparse.ArgumentParser(add_help=False)
    references.add_argument(
        "references",
        type=Path,
        metavar="REFERENCES",
        help="a folder, a file from enroll, a font, or for transcribe a reader",
    )
    references.add_argument("--characters", metavar="TEXT", help="which to take from a font")

    def add(
        function: str, purpose: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        name = function.split(":")[1]
        own = commands.add_parser(
            name, help=purpose, description=purpose, parents=parents, allow_abbrev=False
        )
        own.set_defaults(function=function)
        return own

    report = add("report:report", "gather finished runs into one report", writes)
    report.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="runs, sweeps, or their results.csv"
    )
    report.add_argument(
        "--baseline",
        metavar="MODEL",
        help="to compare the others with (default: koch, or the first)",
    )
    report.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="default: a single sweep's own folder, else a new one",
    )

    dashboard = add("dashboard:dashboard", "save a view of the runs in a W&B project")
    dashboard.add_argument("--project", default="twincaps", help="default: twincaps")
    dashboard.add_argument("--entity", help="a team (default: your own)")

    predict = add(
        "predict:predict",
        "name each query from its nearest references",
        references,
        model,
        rate,
        writes,
    )
    predict.add_argument("queries", nargs="+", metavar="QUERY", help="image files or folders")
    predict.add_argument(
        "--top", type=_count, default=3, metavar="K", help="classes to rank (default: 3)"
    )
    output = predict.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="one JSON object a line")
    output.add_argument("--csv", action="store_true", help="one row for each query")
    predict.add_argument(
        "--html", type=Path, metavar="FILE", help="also write a page with pictures"
    )

    learns = argparse.ArgumentParser(add_help=False)
    learns.add_argument("--line-reader", metavar="FILE", help="one that you have pretrained")
    learns.add_argument(
        "--steps", type=_count, metavar="N", help="of learning (default: about a minute's worth)"
    )
    pages = lines, writes
    learn = add("learn:learn", "teach a reader one book", model, learns, *pages)
    learn.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE",
        help="references, a font, line pictures with .gt.txt, PAGE or ALTO with text, or a reader",
    )  # fmt: skip
    learn.add_argument("--out", type=Path, metavar="FILE", required=True, help="the reader")
    learn.add_argument(
        "--pages", nargs="+", action="extend", default=[], metavar="PAGE",
        help="with no text, to teach itself from",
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
            "transcribe:transcribe",
            "read whole pages, with a reader or after learning from references",
            references,
            model,
            _false_accept(0.2),
            learns,
            *pages,
        ),
        add("transcribe:segment", "find the lines of pages, in reading order", device, *pages),
        add("alphabets:cut", "make a folder of references from a chart of symbols", model, writes),
        add("alphabets:discover", "make a folder of references from pages alone", model, *pages),
    )

    serve = add("serve:serve", "draw, transcribe and correct in the browser", model, lines, learns)
    serve.add_argument(
        "workspace", nargs="?", type=Path, default="twincaps-workspace", metavar="WORKSPACE",
        help="the folder that keeps your work (default: twincaps-workspace)",
    )  # fmt: skip
    serve.add_argument("--port", type=_port, metavar="N", help="default: 8642, or any free one")
    serve.add_argument("--no-browser", action="store_true", help="only print the address")

    verify = add("model_commands:verify", "say whether two images show the same class", model, rate)
    explain = add("model_commands:explain", "show why two images are alike or not", model, writes)
    explain.add_argument("--html", type=Path, metavar="FILE", help="write a page with the maps")
    for own in (verify, explain):
        own.add_argument("first", metavar="A")
        own.add_argument("second", metavar="B")

    for own in (
        add("model_commands:enroll", "save a folder's references, with the model", model, writes),
        add(
            "model_commands:calibrate",
            "fit probabilities and thresholds on your own classes",
            model,
            rate,
            writes,
        ),
    ):
        own.add_argument("folder", type=Path, metavar="FOLDER")
        own.add_argument("out", type=Path, metavar="OUT")
    add("model_commands:export", "write the model as ONNX", model, writes).add_argument(
        "out", type=Path, metavar="OUT.onnx"
    )
    return root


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


def _false_accept(default: float) -> argparse.ArgumentParser:
    parent = argparse.ArgumentParser(add_help=False)
    parent.add_argument(
        "--false-accept", type=_rate, default=default, metavar="RATE",
        help=f"the share of unknown symbols that may pass as known (default: {default})",
    )  # fmt: skip
    return parent


def _rate(text: str) -> float:
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = 0
    if not 0 < value < 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a rate between 0 and 1, such as 0.05 or 5%"
        )
    return value


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
