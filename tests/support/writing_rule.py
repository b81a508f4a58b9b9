"""The one rule for writing files, which every command must keep."""

import shutil
import zipfile
from pathlib import Path

from tests.support.composing import chart, own_crop, printed
from tests.support.harness import call
from tests.support.makers import class_folders
from twincaps import files
from twincaps.cli.main import parser


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(*arguments, cause=""):
    before = everything()
    result = call(*arguments)
    assert result.code in (1, 2) and "never overwritten" in result.err and cause in result.err
    assert everything() == before


def check_is_replaced_only_if_ours_unchanged_and_from_the_same_source(command, written):
    first, second, file = command.format("a").split(), command.format("b").split(), Path(written)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("someone's own")
    refused(*first, cause=written)
    call(*first, "--overwrite").succeeded()
    file.chmod(0o600)
    call(*first).succeeded()
    assert file.stat().st_mode & 0o777 == 0o600
    refused(*second, cause="other files")
    file.write_bytes(file.read_bytes() + b" corrected")
    refused(*first, cause=f"{written} has been changed")
    assert str(Path.cwd()).encode() not in b"".join(
        map(Path.read_bytes, Path().rglob(".twincaps*"))
    )


def check_source_is_known_by_its_content_and_not_by_its_path(command, written):
    shutil.copytree("a", "inbox")
    call(*command.format("inbox").split()).succeeded()
    Path("inbox").rename("renamed")
    call(*command.format("renamed").split()).succeeded()
    shutil.rmtree("renamed")
    shutil.copytree("b", "renamed")
    refused(*command.format("renamed").split(), cause="other files")


def contents(path):
    """With what is compressed in it."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(name).replace(b"\0", b"") for name in archive.namelist())


CHECKS = [
    check_is_replaced_only_if_ours_unchanged_and_from_the_same_source,
    check_source_is_known_by_its_content_and_not_by_its_path,
]


def make_inputs():
    for first, (folder, text) in enumerate({"a": "a boat", "b": "to bed"}.items()):
        class_folders(f"{folder}/signs", classes=2, images=2, first=2 * first)
        printed(text).save(f"{folder}/001.png")
        chart([own_crop(each, size=72) for each in text if each != " "]).save(f"{folder}/chart.png")


def commands_of(package):
    """Those whose function lies in this package of `twincaps.cli`, or with "", in no other."""
    (choice,) = parser()._subparsers._group_actions
    modules = {name: own.get_default("function") or "" for name, own in choice.choices.items()}
    return {name for name, module in modules.items() if module.rpartition(".")[0] == package}


def files_that_name_a_folder():
    # These are for going on with the work here, and a transcription names its picture.
    own = {"config.yaml", "multirun.yaml", "error.txt", "best.ckpt", "last.ckpt", "page.json"}
    made = [path for path in Path().rglob("*") if path.is_file() and path.name not in own]
    assert len(made) > 10
    telltales = b"telltale", b"site-packages", str(Path(files.__file__).parent).encode()
    return [str(p) for p in made if any(each in contents(p) for each in telltales)]
