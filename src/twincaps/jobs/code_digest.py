"""A digest of the source of each part of a run, found without importing it."""

import ast
import hashlib
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from twincaps.formats.output_record import contents
from twincaps.formats.run_folder import TWIN_TASK, has_twin
from twincaps.images.listing import file_stamp
from twincaps.jobs.model_keys import file_settings, start_file

VERSIONED = ("twincaps", "torch", "lightning")  # metrics.json has their versions
OURS = Path(__file__).parents[2]
# What a network computes, and what it learns from. The data has a fingerprint of its own.
FOLLOWED = ("twincaps.models", "twincaps.training", "twincaps.data.batches")
LOSSES = ("twincaps.training.objectives.objective_of", "twincaps.models.losses.margin")
AUGMENTATION, ANY_TASK = "twincaps.data.Augmentation", "twincaps.jobs.task.Task"
DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]

# Where each imported name is from, and each definition's source with the names that it uses.
Names = tuple[dict[str, str], dict[str, list[tuple[str, set[str]]]]]


def source_digests(settings: Mapping[str, Any]) -> dict[str, str]:
    """For each `_target_`, the losses, the augmentation, and the file that the run begins from."""
    config = {k: v for k, v in settings.items() if k not in ("logger", "hydra", "training")}
    is_twin = has_twin(config)
    for key in ("init", "model_path"):
        if supplied := file_settings(config, key):
            config["model"] = config.get("model", {}) | supplied["model"]
    # These reach every encoder. What they add to a run is in the losses and the augmentation.
    targets = set(_targets(config)) - {*_targets(TWIN_TASK), ANY_TASK}
    digests = {}
    for target in sorted(each for each in targets if _package(each) not in VERSIONED):
        digests[target], imported = _outside_source(target)
        targets |= imported
    ours = {each: own for each in sorted(targets) if (own := _our_source(each))}
    if is_twin:
        ours |= {"loss": [*map(_our_source, LOSSES)], "augmentation": _our_source(AUGMENTATION)}
    if config.get("init") is not None:
        ours["init"] = sorted(contents([start_file(config, "init")]))
    return digests | {name: _digest(source) for name, source in ours.items()}


def _digest(source: object) -> str:
    return hashlib.sha256(repr(source).encode()).hexdigest()[:8]


def _our_source(target: str) -> list[Any]:
    """The definitions that it reaches, so that editing one encoder leaves the others' runs be."""
    seen: set[str] = set()
    found: set[str] = set()
    own = ".".join(target.split(".")[:2])
    followed = FOLLOWED if own == "twincaps.data" else (*FOLLOWED, own)
    pending = [target] if _package(target) == "twincaps" else []
    while pending:
        if (dotted := pending.pop()) in seen:
            continue
        seen.add(dotted)
        module, _, name = dotted.rpartition(".")
        imported, defined = _names_in(module)
        if name in imported:
            pending.append(imported[name])
        elif module.startswith(followed):
            for source, used in (*defined[name], *defined[""]):
                found.add(source)
                for first, dot, rest in (each.partition(".") for each in used):
                    pending.append(imported.get(first, f"{module}.{first}") + dot + rest)
    return sorted(found)


def _names_in(module: str) -> Names:
    path = OURS.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_name(f"{path.name}.py")
    return _parsed(file, file_stamp(file))


@cache
def _parsed(file: Path, stamp: str) -> Names:
    """What a module imports from twincaps, and defines. Its other statements have no name."""
    imported: dict[str, str] = {}
    defined = defaultdict(list)
    with suppress(OSError, SyntaxError, ValueError):
        tree = ast.parse(file.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and _package(node.module or "") == "twincaps":
                imported |= {x.asname or x.name: f"{node.module}.{x.name}" for x in node.names}
            if isinstance(node, (*DEFINITIONS, ast.Module)) and ast.get_docstring(node):
                del node.body[0]
        for node in (x for x in tree.body if not isinstance(x, ast.Import | ast.ImportFrom)):
            names = (x for x in ast.walk(node) if isinstance(x, ast.Name | ast.Attribute))
            own = ast.unparse(node), {ast.unparse(name) for name in names}
            defined[node.name if isinstance(node, DEFINITIONS) else ""].append(own)
    return imported, defined


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping) and "_target_" in value:
        yield str(value["_target_"]).replace(":", ".")
    if isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _targets(each)


def _outside_source(target: str) -> tuple[str, set[str]]:
    """A digest of its module and the user's that it imports, and what those take from us."""
    sources: dict[str, str] = {}
    ours = set()
    pending = [target]
    while pending:
        for name, file in _modules(pending.pop()):
            is_library = any(map(file.is_relative_to, INSTALLED))
            if name in sources or (is_library and _package(name) != _package(target)):
                continue
            with suppress(OSError, SyntaxError, ValueError):  # importing it will say so
                tree = ast.parse(file.read_bytes())
                sources[name] = ast.unparse(tree)  # less its comments and layout
                inside = name if file.stem == "__init__" else name.rpartition(".")[0]
                pending += (imports := list(_imports(tree, inside)))
                ours |= {each for each in imports if _package(each) == "twincaps"}
    return _digest(sorted(sources.items())), ours


def _modules(dotted: str) -> Iterator[tuple[str, Path]]:
    """The files that importing this name runs: each package on the way, and the module."""
    top, *below = dotted.split(".")
    if top in VERSIONED or top in sys.stdlib_module_names:
        return
    with suppress(ImportError, ValueError):
        if not (spec := find_spec(top)):
            return
        if spec.origin and spec.origin.endswith(".py"):
            yield top, Path(spec.origin)
        for root in spec.submodule_search_locations or []:
            for depth in range(1, len(below) + 1):
                path = Path(root, *below[:depth])
                for file in (path / "__init__.py", path.with_name(f"{path.name}.py")):
                    if file.is_file():
                        yield ".".join([top, *below[:depth]]), file


def _imports(tree: ast.Module, inside: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), inside)
                yield from (f"{module}.{each.name}" for each in node.names)


def _package(dotted: str) -> str:
    return dotted.partition(".")[0]
