import json
import shutil
import site
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from tests.support.harness import BARE, ROOT, TINY, call, metrics, run
from twincaps import __version__

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")
SYMBOLS = ROOT / "examples/symbols"


def checkout(folder):
    """What a build needs, as a git repository of its own."""
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for arguments in ("init", "add .", "commit --no-gpg-sign --message=test"):
        run(*git, *arguments.split()).succeeded()
    return folder


def environment(folder):
    """It borrows our dependencies, but not our install: a .pth file's folders get no hooks."""
    venv.create(folder)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "zz-dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin"


@pytest.mark.parametrize("kind", ["git", "editable"])  # from git, pip builds a wheel
def test_an_install_trains_and_predicts_in_an_empty_folder(kind, tmp_path_factory):
    home = tmp_path_factory.mktemp(kind)
    source, programs = checkout(home / "source"), environment(home / "venv")
    what = ["--editable", source] if kind == "editable" else [f"git+{source.as_uri()}"]
    run(programs / "python", *PIP[1:], "install", *OFFLINE, "--ignore-installed", *what).succeeded()
    if kind != "editable":
        shutil.rmtree(source)
    where = run(programs / "python", "-c", "import twincaps; print(twincaps.__file__)").out.strip()
    assert Path(where).is_relative_to(home) and Path(where).with_name("py.typed").exists()

    # A sweep's job is a whole training run, and the sweep adds the rest.
    run(programs / "twincaps", "train", "-m", "hydra.sweep.dir=sweep", *TINY, *BARE).succeeded()
    (job,) = Path("sweep").glob("*seed0*")
    assert metrics(job)["model"] == "twincaps_small" and Path("sweep/report.html").exists()
    asked = (SYMBOLS / "references", SYMBOLS / "queries/photo.jpg", "--json", "--html=page.html")
    (answer,) = run(programs / "twincaps", "predict", *asked).succeeded().records
    assert answer["label"] == "anchor"
    wanted = [x for x in (ROOT / "src/twincaps").rglob("*.*") if x.suffix != ".pyc"]
    installed = (Path(where).parent / x.relative_to(ROOT / "src/twincaps") for x in wanted)
    assert [path for path in installed if not path.exists()] == []


def imported_by(*arguments):
    result = run(sys.executable, "-X", "importtime", *arguments).succeeded()
    return result.out, {line.split("|")[-1].strip() for line in result.err.splitlines()}


@pytest.mark.parametrize(
    "command", [["-m", "twincaps"], ["-m", "twincaps", "train"], [ROOT / "train.py"]]
)
def test_help_shows_the_groups_without_waiting_for_torch(command):
    text, modules = imported_by(*command, "--help")
    assert all(word in text for word in ("deepcaps2", "ddp_cpu", "train -m experiment=table"))
    assert "twincaps" in modules and not modules & {"torch", "lightning"}


def test_predicting_loads_nothing_that_is_for_training():
    asked = (SYMBOLS / "references", SYMBOLS / "queries/chalk.jpg", "--json")
    text, modules = imported_by("-m", "twincaps", "predict", *asked)
    assert json.loads(text)["label"] == "umbrella"
    assert "torch" in modules and not modules & {"lightning", "hydra", "wandb", "matplotlib"}


def test_training_loads_nothing_of_the_book_reader():
    modules = imported_by("-m", "twincaps", "train", *TINY, *BARE)[1]
    assert "lightning" in modules and not [name for name in modules if ".books" in name]


def test_the_version_is_the_same_everywhere():
    assert call("--version").out == f"twincaps {__version__}\n"
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_pip_refuses_the_python_on_which_hydra_crashes():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = SpecifierSet(project["requires-python"])
    assert [minor for minor in range(9, 16) if f"3.{minor}" in allowed] == [11, 12, 13]
