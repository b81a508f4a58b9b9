"""The `twincaps` command: its arguments, and which function each subcommand runs."""

import argparse
import sys
from pathlib import Path
from pkgutil import resolve_name

from twincaps import __version__
from twincaps.console import command

HYDRA_COMMANDS = {"train": "train a model and evaluate it", "evaluate": "score a model file"}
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
              minimal, ablation

examples:
  twincaps predict references/ query.png
  twincaps train data=omniglot
  twincaps train data=folder data.path=mine init=pretrained
  twincaps train -m experiment=table
"""


def main() -> None:
    if sys.argv[1:2] and (name := sys.argv[1]) in HYDRA_COMMANDS:
        sys.argv[:2] = [f"twincaps {name}"]
        resolve_name(f"twincaps.cli.{name}:main")()
        return
    arguments = parser().parse_args()
    with command():
        resolve_name(f"twincaps.cli.{arguments.function}")(arguments)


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

    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", metavar="FILE", help="a model file (default: the pretrained one)")
    model.add_argument("--device", help="cpu, cuda, cuda:1 ... (default: a GPU if there is one)")
    model.add_argument("--trust", action="store_true", help="allow classes from outside twincaps")
    rate = argparse.ArgumentParser(add_help=False)
    rate.add_argument(
        "--false-accept", type=_rate, default=0.05, metavar="RATE",
        help="the share of unknown symbols that may pass as known (default: 0.05)",
    )  # fmt: skip

    def add(
        function: str, purpose: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        name = function.split(":")[1]
        own = commands.add_parser(
            name, help=purpose, description=purpose, parents=parents, allow_abbrev=False
        )
        own.set_defaults(function=function)
        return own

    report = add("report:report", "gather finished runs into one report")
    report.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    report.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="default: a single sweep's own folder, else a new one",
    )

    predict = add("predict:predict", "name each query from its nearest references", model, rate)
    predict.add_argument(
        "references", type=Path, metavar="REFERENCES", help="a folder, or a file from enroll"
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

    verify = add("model_commands:verify", "say whether two images show the same class", model, rate)
    verify.add_argument("first", metavar="A")
    verify.add_argument("second", metavar="B")

    for own in (
        add("model_commands:enroll", "save a folder's references, with the model", model),
        add(
            "model_commands:calibrate",
            "fit probabilities and thresholds on your own classes",
            model,
            rate,
        ),
    ):
        own.add_argument("folder", type=Path, metavar="FOLDER")
        own.add_argument("out", type=Path, metavar="OUT")
    add("model_commands:export", "write the model as ONNX", model).add_argument(
        "out", type=Path, metavar="OUT.onnx"
    )
    return root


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


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)
