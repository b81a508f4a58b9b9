"""Group the runs that differ only by their seed, and name each group by what tells it apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from twincaps.formats.metrics import Findings, outcomes_key
from twincaps.formats.output_record import digest
from twincaps.privacy import PATH_KEYS, shortest_tail, without_folders
from twincaps.reporting.runs import Run, Series

Traits = Mapping[str, Any]

MAX_SETTINGS_IN_LABEL = 3
# A data set brings its own, so these tell two rows apart only on one set.
OF_THE_DATA_SET = ("data.", "evaluation.", "trainer.max_steps", "from")
OF_THE_RECIPE = ("data.preparation", "data.augmentation.", "data.steps")


def group_runs(runs: Iterable[Run]) -> list[Series]:
    alike = defaultdict(list)
    for run in runs:
        alike[json.dumps(run.settings, sort_keys=True, default=str)].append(run)
    series: list[Series] = []
    for same_settings in alike.values():
        groups = defaultdict(list)
        # In a results.csv, some seeds may have sat a protocol that the others have not.
        sat = [{x["protocol"] for x in run.findings.rows} for run in same_settings if run.findings]
        extra = {name for own in sat for name in own if not all(name in other for other in sat)}
        for run in filter(lambda run: run.findings, same_settings):
            groups[json.dumps(_unset_traits(run, extra))].append(run)
        parts = list(groups.values()) or [[]]
        for run in (run for run in same_settings if not run.findings):
            next((own for own in parts if own and own[0].code == run.code), parts[0]).append(run)
        series += map(Series, parts)
    _name_data_sets(series)
    seen = Counter[tuple[str, str]]()
    for one in series:
        label = _label(one, [x for x in series if x.model == one.model and x is not one])
        seen[label, one.source] += 1
        one.label = label + f" #{seen[label, one.source]}" * (seen[label, one.source] > 1)
    return series


def _unset_traits(run: Run, without: Collection[str] = ()) -> dict[str, str]:
    """What may differ between runs of the same settings."""
    if not (findings := run.findings):
        return {}
    rows = (row for row in findings.rows if row["protocol"] not in without)
    trials = sorted({(outcomes_key(row), row["trials"]) for row in rows})
    met = [findings.about.get(key) for key in ("pictures", "fingerprints", "data_set")]
    return {
        "code": run.code,
        "training pictures": findings.about.get("train_fingerprint", "")[:8],
        "trials": digest(json.dumps([*met, trials]))[:8],
    }


def _name_data_sets(series: Sequence[Series]) -> None:
    sets: list[list[Series]] = []
    for one in sorted(series, key=lambda one: not one.finished):
        if not (same := next((x for x in sets if all(_met_the_same(one, y) for y in x)), [])):
            sets.append(same)
        same.append(one)
    firsts, names = [own[0] for own in sets], Counter[str]()
    for own in sets:
        name = _data_set_name(own[0], [one for one in firsts if one is not own[0]])
        names[name] += 1
        for one in own:
            one.source = name + f" #{names[name]}" * (names[name] > 1)


def _met_the_same(one: Series, other: Series) -> bool:
    """Whether their test pictures are the same, by all that both of them recorded."""
    if one.runs[0].data != other.runs[0].data:
        return False
    ours, theirs = (_evidence(x.finished[0]) if x.finished else {} for x in (one, other))
    if "pictures" not in ours or "pictures" not in theirs:  # then the folder has to stand for them
        ours, theirs = (
            own | _data_settings(x, "data.") for own, x in ((ours, one), (theirs, other))
        )
    return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())


def _evidence(findings: Findings) -> dict[str, Any]:
    about, split = findings.about, findings.final_split
    found = {"split": split} | {key: about.get(key) for key in ("pictures", "classes")}
    prints = about.get("fingerprints", {})
    found[f"as {about.get('preparation')}"] = prints.get(f"{about['data']}/{split}")
    return {key: value for key, value in found.items() if value}


def _data_settings(one: Series, *groups: str) -> dict[str, Any]:
    settings = one.runs[0].settings.items()
    return {k: v for k, v in settings if k.startswith(groups) and not k.startswith(OF_THE_RECIPE)}


def _data_set_name(one: Series, others: Sequence[Series]) -> str:
    about = one.finished[0].about if one.finished else {}
    if others and "data_set" in about:
        return str(about["data_set"])
    name, paths = one.runs[0].data, [x.runs[0].settings.get("data.path") for x in others]
    if others and (path := one.runs[0].settings.get("data.path")):
        name, others = (
            shortest_tail(path, paths),
            [x for x, own in zip(others, paths, strict=True) if own == path],
        )
    if not one.finished or not one.finished[0].rows:
        return name
    rivals = [
        x for x in others if x.finished and (x.runs[0].data, x.split) == (about["data"], one.split)
    ]
    own, *theirs = (_data_settings(x, "data.", "evaluation.") for x in (one, *rivals))
    last = [{"pictures": x.finished[0].about.get("pictures", "")[:8]} for x in (one, *rivals)]
    notes = _telling_apart(own, theirs, last, MAX_SETTINGS_IN_LABEL)
    name += f", {'synthetic, ' * bool(about.get('synthetic'))}{one.split}"
    return f"{name} ({', '.join(notes)})" if notes else name


def _label(one: Series, same_model: Sequence[Series]) -> str:
    """The model's name, and what sets this series apart from others of that model."""
    first = one.runs[0]
    own = first.settings
    rivals = [x for x in same_model if x.runs[0].settings.get("variant") == own.get("variant")]
    bound = {key: value for key, value in own.items() if key.startswith(OF_THE_DATA_SET)}
    theirs = [x.runs[0].settings | ({} if x.source == one.source else bound) for x in rivals]
    last = [_unset_traits(x.runs[0]) for x in (one, *rivals)]
    for rival, traits in zip(rivals, last[1:], strict=True):
        if rival.source != one.source:
            is_alike = not first.has_other_code(rival.runs[0])
            traits |= {k: v for k, v in last[0].items() if k != "code" or is_alike}
    notes = _telling_apart(own, theirs, last, len(own) if first.is_trial else MAX_SETTINGS_IN_LABEL)
    notes = [str(own["variant"]), *notes] if "variant" in own else notes
    return f"{one.model} ({', '.join(notes)})" if notes else one.model


def _telling_apart(
    own: Traits, others: Sequence[Traits], last: Sequence[Traits], most: int
) -> list[str]:
    """The first `most` settings that differ, and any more that it takes.

    `last` has what only counts where no setting differs: its own, and then each other's.
    """
    differing = [key for key in own if any(other.get(key) != own[key] for other in others)]
    shown, traits = differing[:most], {**own, **last[0]}
    for other, more in zip(others, last[1:], strict=True):
        theirs = {**other, **more}
        keys = [*differing, *last[0]] if other.keys() <= own.keys() else differing
        if all(theirs.get(key) == traits[key] for key in shown):
            shown += [key for key in keys if theirs.get(key) != traits[key]][:1]
    shown = [key for key in shown if key in own or traits[key]]
    return [f"{key}={_shown(key, traits[key], [x.get(key) for x in others])}" for key in shown]


def _shown(key: str, value: object, others: Sequence[object]) -> object:
    if isinstance(value, float):
        return float(f"{value:.4g}")
    name = key.rpartition(".")[2]
    is_path = isinstance(value, str) and (name in PATH_KEYS or without_folders(value) != value)
    return shortest_tail(value, others) if is_path else without_folders(value, name)
