"""Find runs, and group those that differ only by their seed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twincaps.errors import TwincapsError
from twincaps.formats.metrics import Findings, Row, outcomes_key
from twincaps.formats.results import read_results
from twincaps.formats.run_folder import CONFIG, FAILURE, METRICS, SWEEP_JOBS, Config, read_config
from twincaps.privacy import text_without_folders, without_folders

# These say how or where a job ran, not what it computed.
INCIDENTAL = (
    *("seed", "overrides", "resume", "trust", "logger.", "jobs_per_gpu", "title"),
    *(f"trainer.{key}" for key in ("accelerator", "strategy", "devices", "num_nodes", "compile")),
    *("steps_by_model.", "search", "release"),
)
MAX_SETTINGS_IN_LABEL = 3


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
        return str(self.config.get("model", {}).get("name", self.folder.name))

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
        flat = _flattened(self.config)
        if training := self.config.get("training"):  # an evaluation of a run's model
            flat = {k: v for k, v in flat.items() if not k.startswith(("model_path", "training."))}
            flat = {f"trained on {k}" if k in flat else k: v for k, v in _recipe(training)} | flat
        if self.findings and (now := self.findings.about.get("sources")):
            # A run that was resumed after its code changed is like neither version.
            then = self.config.get("sources", now)
            both = {k: v if then.get(k, v) == v else f"{then[k]}+{v}" for k, v in now.items()}
            flat |= _flattened({"sources": both})
        if not self.config and self.findings:
            flat |= dict(o.partition("=")[::2] for o in self.findings.about.get("overrides", []))
            flat |= {"model.name": self.model, "data.name": self.data}
            # Two files may give one name to different recipes.
            flat |= {"from": self.folder.stem} if self.folder.is_file() else {}
        kept = {key: value for key, value in flat.items() if not key.startswith(INCIDENTAL)}
        if not kept.get("variant"):
            kept.pop("variant", None)
        return kept or {"folder": self.folder.name}


@dataclass
class Series:
    """Runs with the same settings, data and trials: one row of a table, one line of a figure."""

    runs: list[Run]
    label: str = ""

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
    def source(self) -> str:
        """The data and split, in words."""
        if not self.finished:
            return self.runs[0].data
        synthetic = "synthetic, " if self.finished[0].about.get("synthetic") else ""
        return f"{self.runs[0].data}, {synthetic}{self.split}"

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
        marks = [*folder.rglob(METRICS), *folder.rglob(CONFIG)]
        own = (
            mark.parent
            for mark in sorted(marks)
            if not {"wandb", ".hydra"} & set(mark.relative_to(folder).parts)
        )
        found |= dict.fromkeys(path.resolve() for path in own)
    if not found and not listed:
        raise TwincapsError(
            f"No runs were found: none of these folders has a {METRICS} or a {CONFIG}."
        )
    return [Run.load(folder) for folder in found] + listed


def group_runs(runs: Iterable[Run]) -> list[Series]:
    alike = defaultdict(list)
    for run in runs:
        alike[json.dumps(run.settings, sort_keys=True, default=str)].append(run)
    series = []
    for same_settings in alike.values():
        same_trials = defaultdict(list)
        for run in same_settings:
            if run.findings:
                same_trials[_trials_met(run.findings)].append(run)
        groups = list(same_trials.values()) or [[]]
        groups[0] += [run for run in same_settings if not run.findings]
        series += [Series(group) for group in groups]
    for one in series:
        one.label = _label(one, [other for other in series if other.model == one.model])
    seen: dict[tuple[str, str], int] = defaultdict(int)
    for one in series:
        seen[key := (one.label, one.source)] += 1
        one.label += f" #{seen[key]}" if seen[key] > 1 else ""
    return series


def title_of(series: Iterable[Series]) -> str:
    """What their experiments call themselves, if anything."""
    configs = (run.config for one in series for run in one.runs)
    return "; ".join(dict.fromkeys(str(each["title"]) for each in configs if "title" in each))


def _trials_met(findings: Findings) -> str:
    protocols = sorted({(outcomes_key(row), row["trials"]) for row in findings.rows})
    return json.dumps(
        [findings.about.get(k) for k in ("fingerprints", "train_fingerprint")] + [protocols]
    )


def _label(one: Series, same_model: list[Series]) -> str:
    """The model's name, and what sets this series apart from others of that model and data."""
    own = one.runs[0].settings
    others = [
        other.runs[0].settings for other in same_model if other.runs[0].data == one.runs[0].data
    ]
    if "variant" in own:
        others = [other for other in others if other.get("variant") == own["variant"]]
    differing = [key for key in own if any(other.get(key) != own[key] for other in others)]
    shown = differing if one.runs[0].is_trial else differing[:MAX_SETTINGS_IN_LABEL]
    notes = [f"{key}={_shown(key, own[key])}" for key in shown]
    notes = [str(own["variant"]), *notes] if "variant" in own else notes
    return f"{one.model} ({', '.join(notes)})" if notes else one.model


def _shown(key: str, value: object) -> object:
    if isinstance(value, float):
        return float(f"{value:.4g}")
    return without_folders(value, key.rpartition(".")[2])


def _recipe(config: Config) -> list[tuple[str, Any]]:
    flat = _flattened(config)
    return [(k, v) for k, v in flat.items() if not k.startswith((*INCIDENTAL, "evaluation."))]


def _flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= (
            _flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {f"{prefix}{key}": value}
        )
    return flat
