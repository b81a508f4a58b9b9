"""The `twincaps` command: its arguments, and which function each subcommand runs."""

import argparse
import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from twincaps._version import __version__
from twincaps.cli import HAS_BOOKS
from twincaps.cli.arguments import MODEL, REFERENCES, WRITES, add_command, count, false_accept
from twincaps.console import command
from twincaps.files import expanded
from twincaps.startup import loaded

HYDRA_COMMANDS = {"train": "train a model and evaluate it", "evaluate": "score a model file"}
NO_PATHS = ("characters", "baseline", "project", "entity")
EPILOG = """\
train and evaluate take Hydra overrides, group=option and key=value:
  model       twincaps_small, twincaps, koch, sabour, deepcaps1, deepcaps2, stacked,
              protonet, matchingnet, relationnet, backbone
  data        glyphs, omniglot, omniglot_small1, omniglot_small2, omniglot_vinyals,
              mnist, mini_imagenet, cub, folder, dataset
  task        twin, or one of your own
  couples     dense, dense_small, listed, episodes, episodes_small
  scheduler   one_cycle, cosine, constant
  callbacks   default, early_stopping
  evaluation  quick, full, validation, episodes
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

    add, rate = partial(add_command, commands), false_accept(0.05)

    report = add("report:report", "gather finished runs into one report", WRITES)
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

    dashboard = add("report:dashboard", "save a view of the runs in a W&B project")
    dashboard.add_argument("--project", default="twincaps", help="default: twincaps")
    dashboard.add_argument("--entity", help="a team (default: your own)")

    predict = add(
        "predict:predict",
        "name each query from its nearest references",
        REFERENCES,
        MODEL,
        rate,
        WRITES,
    )
    predict.add_argument("queries", nargs="+", metavar="QUERY", help="image files or folders")
    predict.add_argument(
        "--top", type=count, default=3, metavar="K", help="classes to rank (default: 3)"
    )
    output = predict.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="one JSON object a line")
    output.add_argument("--csv", action="store_true", help="one row for each query")
    predict.add_argument(
        "--html", type=Path, metavar="FILE", help="also write a page with pictures"
    )

    verify = add("model_commands:verify", "say whether two images show the same class", MODEL, rate)
    explain = add("model_commands:explain", "show why two images are alike or not", MODEL, WRITES)
    explain.add_argument("--html", type=Path, metavar="FILE", help="write a page with the maps")
    for own in (verify, explain):
        own.add_argument("first", metavar="A")
        own.add_argument("second", metavar="B")

    enroll = add(
        "model_commands:enroll", "save a folder's references, with the model", MODEL, WRITES
    )
    enroll.add_argument(
        "--unlabelled",
        nargs="+",
        action="extend",
        default=[],
        metavar="PICTURE",
        help="image files or folders to learn from, with no labels",
    )
    for own in (
        enroll,
        add(
            "model_commands:calibrate",
            "fit probabilities and thresholds on your own classes",
            MODEL,
            rate,
            WRITES,
        ),
    ):
        own.add_argument("folder", type=Path, metavar="FOLDER")
        own.add_argument("out", type=Path, metavar="OUT")
    add("model_commands:export", "write the model as ONNX", MODEL, WRITES).add_argument(
        "out", type=Path, metavar="OUT.onnx"
    )
    if HAS_BOOKS:
        from twincaps.cli.books.arguments import add_book_commands

        add_book_commands(commands)
    return root
