"""A digest of the source of each part from outside twincaps, found without importing it."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

VERSIONED = ("twincaps", "torch", "lightning")  # metrics.json has their versions
INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]


def source_digests(settings: Mapping[str, Any]) -> dict[str, str]:
    """For each outside `_target_`: of its module, and of the user's modules that it imports."""
    targets = set(_targets({k: v for k, v in settings.items() if k not in ("logger", "hydra")}))
    outside = sorted(each for each in targets if _package(each) not in VERSIONED)
    return {target: _digest(target) for target in outside}


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping) and "_target_" in value:
        yield str(value["_target_"]).replace(":", ".")
    if isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _targets(each)


def _digest(target: str) -> str:
    sources: dict[str, str] = {}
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
                pending += _imports(tree, inside)
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:8]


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
