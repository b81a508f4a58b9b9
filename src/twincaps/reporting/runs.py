"""Find runs, and say what each was."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twincaps.errors import TwincapsError
from twincaps.formats.metrics import Findings, Row
from twincaps.formats.output_record import digest
from twincaps.formats.results import read_results
from twincaps.formats.run_folder import (
    CONFIG,
    FAILURE,
    FOR_DRAWINGS,
    FOR_PHOTOS,
    METRICS,
    SWEEP_JOBS,
    Config,
    flattened,
    has_twin,
    read_config,
    run_marks,
    run_name,
)
from twincaps.privacy import file_name, text_without_folders, without_folders

# These say how or where a job ran, not what it computed.
INCIDENTAL = (
    *("seed", "overrides", "resume", "trust", "logger.", "jobs_per_gpu", "title"),
    *(f"trainer.{key}" for key in ("accelerator", "strategy", "devices", "num_nodes", "compile")),
    *("steps_by_model.", "search", "release", "sources."),
)


@dataclass
class Run:
    """`findings` is None, and `problem` says why, unless the run finished."""

    folder: Path
    config: Config
    findings: Findings | None
    problem: str = ""

    @classmethod
    def load(cls, folder: Path) -> "Run":
        config: Config = {}
        try:
            config = read_config(folder) if (folder / CONFIG).exists() else {}
            if (folder / METRICS).exists():
                return cls(folder, config, Findings.load(folder))
        except TwincapsError as error:
            return cls(folder, config, None, f"unreadable: {error}")
        if (folder / FAILURE).exists():
            return cls(
                folder, config, None, f"failed: {(folder / FAILURE).read_text('utf-8').strip()}"
            )
        return cls(folder, config, None, "unfinished" if config else "missing")

    @property
    def shown_problem(self) -> str:
        paths = [self.folder / FAILURE, self.config.get("init"), self.config.get("model_path")]
        paths.append(Path(str(self.config.get("data", {}).get("path")), "picture"))
        return text_without_folders(self.problem.splitlines()[0], paths)

    @property
    def model(self) -> str:
        if self.findings:
            return str(self.findings.about["model"])
        return run_name(self.config) if "model" in self.config else self.folder.name

    @property
    def data(self) -> str:
        return str(
            self.findings.about["data"]
            if self.findings
            else self.config.get("data", {}).get("name", "")
        )

    @property
    def is_trial(self) -> bool:
        """Whether a search made it."""
        return "search" in self.config

    @property
    def settings(self) -> dict[str, Any]:
        flat = flattened(self.config)
        if training := self.config.get("training"):  # an evaluation of a run's model
            flat = {k: v for k, v in flat.items() if not k.startswith(("model_path", "training."))}
            flat = {
                f"trained on {k}" if k in flat else k: v for k, v in _training_settings(training)
            } | flat
        if not self.config and self.findings:
            flat |= dict(o.partition("=")[::2] for o in self.findings.about.get("overrides", []))
            flat |= {"model.name": self.model, "data.name": self.data}
            # Two files may give one name to different recipes.
            flat |= {"from": self.folder.stem} if self.folder.is_file() else {}
        kept = {key: value for key, value in flat.items() if not key.startswith(INCIDENTAL)}
        if not kept.get("variant"):
            kept.pop("variant", None)
        return kept or {"folder": self.folder.name}

    @property
    def code(self) -> str:
        """A digest of its parts' source, or nothing if it recorded none."""
        about = self.findings.about if self.findings else {}
        return about.get("code") or (digest(json.dumps(self.sources))[:8] if self.sources else "")

    @property
    def sources(self) -> dict[str, str]:
        """A run that went on after its code changed is like neither version."""
        then = self.config.get("sources", {})
        now = self.findings.about.get("sources", {}) if self.findings else then
        found = {k: v if then.get(k, v) == v else f"{then[k]}+{v}" for k, v in now.items()}
        trained = self.config.get("training", {}).get("sources", {})
        return dict(sorted((found | {f"trained with {k}": v for k, v in trained.items()}).items()))

    def has_other_code(self, other: "Run") -> bool:
        """For a part that both of them have."""
        ours, theirs = self.sources, other.sources
        return any(ours[part] != theirs[part] for part in ours.keys() & theirs.keys() - {"init"})

    @property
    def recipe(self) -> dict[str, str]:
        """In words, as far as it is known."""
        about = self.findings.about if self.findings else {}
        return about.get("recipe") or recipe_of(self.config.get("training", self.config), about)


@dataclass
class Series:
    """Runs with the same settings, code, data and trials: one line of a figure.

    `source` names its test pictures, and `label` tells it from the others that met those.
    """

    runs: list[Run]
    label: str = ""
    source: str = ""

    @property
    def finished(self) -> list[Findings]:
        return [run.findings for run in self.runs if run.findings]

    @property
    def model(self) -> str:
        return next((run for run in self.runs if run.findings), self.runs[0]).model

    @property
    def split(self) -> str:
        return self.finished[0].final_split

    @property
    def recipe(self) -> dict[str, str]:
        seen = [
            f.about["images_seen"] for f in self.finished if f.about.get("images_seen") is not None
        ]
        return self.runs[0].recipe | (
            {"images seen": f"{statistics.mean(seen):,.0f}"} if seen else {}
        )

    def also_differs_in(self, other: "Series") -> list[str]:
        """Beside the model, and as far as both recorded it."""
        ours, theirs = self.recipe, other.recipe
        found = [key for key in ours if theirs.get(key, ours[key]) != ours[key]]
        return found + ["code"] * self.runs[0].has_other_code(other.runs[0])

    @property
    def has_published_figures(self) -> bool:
        return bool(self.finished) and self.runs[0].data == "omniglot" and self.split == "test"

    def by(self, key: str, **wanted: object) -> dict[Any, list[Row]]:
        """The matching rows of every seed, for each value of `key`."""
        rows = defaultdict(list)
        for findings in self.finished:
            for row in findings.select(**{"split": self.split} | wanted):
                rows[row[key]].append(row)
        return dict(rows)

    @property
    def ways(self) -> int:
        """The ways that the run was asked for."""
        found = self.by("ways", protocol="within") or self.by("ways", protocol="between")
        return int(min(self.runs[0].settings.get("evaluation.ways", 20), max(found, default=20)))

    @property
    def more_ways(self) -> list[int]:
        return list(self.finished[0].about.get("more_ways", [])) if self.finished else []


def find_runs(folders: Iterable[Path]) -> list[Run]:
    """A results.csv stands in for the folders of its runs."""
    found: dict[Path, None] = {}
    listed: list[Run] = []
    for folder in folders:
        if folder.is_file():
            listed += [Run(folder, {}, findings) for findings in read_results(folder)]
            continue
        if not folder.is_dir():
            raise TwincapsError(
                f"There is no {folder}. Give the folder of a run or a sweep, or a results.csv."
            )
        for jobs in folder.rglob(SWEEP_JOBS):
            found |= dict.fromkeys(
                (jobs.parent / name).resolve() for name in jobs.read_text("utf-8").splitlines()
            )
        found |= dict.fromkeys(mark.parent.resolve() for mark in run_marks(folder))
    if not found and not listed:
        raise TwincapsError(
            f"No runs were found: none of these folders has a {METRICS} or a {CONFIG}."
        )
    return [Run.load(folder) for folder in found] + listed


def title_of(series: Iterable[Series]) -> str:
    """What their experiments call themselves, if anything."""
    configs = (run.config for one in series for run in one.runs)
    return "; ".join(dict.fromkeys(str(each["title"]) for each in configs if "title" in each))


def _training_settings(config: Config) -> list[tuple[str, Any]]:
    flat = flattened(config)
    return [(k, v) for k, v in flat.items() if not k.startswith((*INCIDENTAL, "evaluation."))]


def recipe_of(config: Config, about: Mapping[str, Any]) -> dict[str, str]:
    """`about` has what the run really used, where its release recorded that."""
    found = {}
    if frame := about.get("preparation"):
        found["preparation"] = f"{frame_name(**frame)}, version {frame['version']}"
    if not has_twin(config) or "scores" in about:  # its training is not known, or not of a twin
        return found
    augmentation = about.get("augmentation", config["data"].get("augmentation", {}))
    is_photo = config["data"].get("preparation") == "photo"
    applies = {
        k: v for k, v in augmentation.items() if k not in (FOR_DRAWINGS if is_photo else FOR_PHOTOS)
    }
    return found | {
        "augmentation": _listed({key: value for key, value in applies.items() if value}) or "none",
        "couples": _part(config["couples"]),
        "loss": _part(about.get("loss") or config["loss"] or config["model"]["default_loss"])
        + (f", mined by {_part(config['miner'])}" if config.get("miner") else ""),
        "init": file_name(config.get("lost_init") or config["init"] or "none"),
    }


def frame_name(kind: str, height: int, width: int, **_: object) -> str:
    return f"{kind}, {height}×{width}"


def _part(settings: str | Config) -> str:
    if isinstance(settings, str):
        return settings
    arguments = _listed({k: v for k, v in settings.items() if not k.startswith("_")})
    return settings["_target_"].rpartition(".")[2] + f" ({arguments})" * bool(arguments)


def _listed(settings: Config) -> str:
    shown = {
        k: f"{v:g}" if isinstance(v, float) else v for k, v in without_folders(settings).items()
    }
    return ", ".join(key if value is True else f"{key} {value}" for key, value in shown.items())
