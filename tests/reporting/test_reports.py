import csv
import json
import re
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import yaml
from lxml import html

from tests.support.harness import MICRO, call, metrics, rows
from tests.support.makers import class_folders
from twincaps.reporting.grouping import group_runs
from twincaps.reporting.mistakes import Disagreement
from twincaps.reporting.runs import find_runs
from twincaps.reporting.table import Table

BASELINES = ("chance", "pixels", "hausdorff")


@pytest.fixture
def add_run(finished_run):
    """A copy of a real run, with one accuracy throughout and some settings changed."""

    def add(name, accuracy, model="koch", data="omniglot", lr=0.1, **about):
        folder = Path(shutil.copytree(finished_run, f"runs/{name}"))
        config, found = yaml.safe_load((folder / "config.yaml").read_text()), metrics(folder)
        config["seed"], config["model"]["optimizer"]["lr"] = name, lr
        config["model"]["name"], config["data"]["name"] = model, data
        found |= {"model": model, "data": data, "synthetic": False} | about
        for row in found["results"]:
            row.update(data=data, accuracy=0.5 if row.get("baseline") in BASELINES else accuracy)
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        (folder / "metrics.json").write_text(json.dumps(found))
        return folder

    return add


def series():
    return group_runs(find_runs([Path("runs")]))


def test_the_table_has_the_mean_and_deviation_beside_the_published_figure(add_run):
    for seed, accuracy in enumerate([0.90, 0.92, 0.97]):
        add_run(seed, accuracy)
    result = call("report", "runs").succeeded()
    assert "| koch | omniglot, test | 3 | 93.0 ± 3.6 | 94 ± 2 | -1.0 |" in result.out
    assert r"93.0 $\pm$ 3.6" in Path("runs/table.tex").read_text()
    with Path("runs/table.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["verification"], row["difference"]) == ("0.93", "-0.01")
    addresses = re.findall(r'(?:src|href)="(.{5})', Path("runs/report.html").read_text())
    assert len(addresses) >= 4 and set(addresses) == {"data:"}


def test_other_settings_data_or_trials_get_rows_of_their_own(add_run):
    add_run("a", 0.1)
    add_run("b", 0.2, lr=0.5)
    add_run("c", 0.3, data="glyphs")
    add_run("d", 0.4, fingerprints={"omniglot/test": "other images"})
    records = {r["verification"]: r for r in Table.of(series(), "").records}
    assert sorted(records) == [0.1, 0.2, 0.3, 0.4]
    assert records[0.2]["model"] == "koch (model.optimizer.lr=0.5)"
    assert "published" not in records[0.3]


def test_failed_missing_and_damaged_jobs_show_as_such(add_run):
    add_run("good", 0.9)
    (add_run("bad", 0) / "metrics.json").unlink()
    Path("runs/bad/error.txt").write_text("Out of memory")
    (add_run("cut", 0) / "metrics.json").write_text("{")
    Path("runs/jobs.txt").write_text("good\nbad\ncut\ngone\n")
    out = call("report", "runs").failed(1).out
    for phrase in ("1 of 3 | 90.0 |", "bad failed: Out of memory", "gone missing", "unreadable"):
        assert phrase in out


def test_names_stay_text(add_run):
    add_run("a", 0.5, model=r"=<b>$\x_|1%$")
    call("report", "runs").succeeded()
    assert "\n'=<b>" in Path("runs/table.csv").read_text()
    assert "<b>" not in Path("runs/report.html").read_text()
    assert r"=\<b\>\$\\x\_\|1%\$" in Path("runs/table.md").read_text()
    assert r"\$\textbackslash{}x\_\textbar{}1\%\$" in Path("runs/table.tex").read_text()


def test_two_models_are_compared_trial_by_trial(add_run):
    for model, wrong in [("deepcaps2", slice(0, 4)), ("koch", slice(2, 16))]:
        path = add_run(model, 0.5, model=model) / "trials.npz"
        choices = np.zeros(40, int)
        choices[wrong] = 1
        changed = {"gallery.outcomes": 1.0 - choices, "gallery.choices": choices}
        np.savez(path, **dict(np.load(path)) | changed)
    assert [len(axes.images) for axes in Disagreement.of(series()).figure().axes] == [3 * 6, 2 * 6]


def test_no_runs_is_an_error():
    call("report", ".").failed(1, "No runs")


def test_the_latex_table_is_ready_for_a_paper(add_run):
    add_run("a", 0.9, images_seen=512_000)
    add_run("b", 0.8, model="sabour", images_seen=12)
    out = call("report", "runs").succeeded().out
    assert "| Images seen |" in out and "| 512,000 |" in out and "| 12 |" in out
    latex = Path("runs/table.tex").read_text()
    found = {line.split(" & ")[0]: line for line in latex.splitlines() if " & " in line}
    assert found["koch"].count(r"\textbf{90.0}") == 6 and "textbf" not in found["sabour"]
    assert {"Chance", "Nearest pixels", "Modified Hausdorff"} < set(found)
    assert r"\caption{Results." in latex and r"\label{tab:results}" in latex


def test_the_few_shot_table_has_intervals_preparations_and_the_published_rows(add_run):
    folder = add_run("a", 0.5, data="omniglot_vinyals", more_ways=[5], ways=20)
    found = metrics(folder)
    shared = {"data": "omniglot_vinyals", "split": "test", "protocol": "between", "views": 1}
    shared |= {"trials": 9, "low": 0, "high": 1}
    found["results"] = [
        shared | {"ways": ways, "shots": shots, "accuracy": 1 / (ways + shots)}
        for ways in (5, 20)
        for shots in (1, 5)
    ]
    (folder / "metrics.json").write_text(json.dumps(found))
    out = call("report", "runs").succeeded().out
    assert "| ink, 32×32 | 1 | 16.7 (0.0–100.0) | 10.0 (0.0–100.0) | 4.8 (" in out
    assert "| raw, 28×28 | – | 98.8 | 99.7 | 96.0 | 98.9 |" in out


def table(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_a_difference_has_an_interval_only_with_two_seeds_of_each(add_run):
    for model, accuracies in {"koch": [0.5, 0.51, 0.52], "b": [0.8, 0.81], "c": [0.9]}.items():
        for seed, accuracy in enumerate(accuracies):
            folder = add_run(f"{model}{seed}", accuracy, model, seed=10 * len(model) + seed)
            (folder / "trials.npz").unlink()  # as a run with no counts
    out = call("report", "runs", "--baseline=koch").succeeded().out
    found = {
        row["model"]: row for row in table("runs/comparison.csv") if row["protocol"] == "within"
    }
    assert " ".join(found["b"]) == "model baseline protocol ways shots seeds difference low high"
    assert sorted(found) == ["b", "c"] and (found["c"]["low"], found["c"]["high"]) == ("", "")
    assert (
        float(found["b"]["low"])
        < float(found["b"]["difference"])
        == 0.295
        < float(found["b"]["high"])
    )
    assert "one seed: no claim" in out
    call("report", "runs", "--baseline=kock").failed(2, "The nearest is koch")


@pytest.fixture(scope="module")
def one_recipe_twice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("equal")
    job = (*MICRO, "trainer.max_steps=8", "trainer.validations=1", "evaluation.trials=200")
    for seed, name in enumerate("aaabbb"):
        own = (f"model.name={name}", f"seed={seed}", f"hydra.run.dir={folder}/{seed}")
        call("train", *job, "evaluation.protocols=[verification,within]", *own).succeeded()
    return folder


def test_two_names_for_one_recipe_give_no_claim_and_the_rows_stand_in_for_the_runs(
    one_recipe_twice,
):
    out = call("report", one_recipe_twice, "--baseline=a", "--out=runs").succeeded().out
    found = table("runs/comparison.csv")
    assert len(found) == 2 == out.count("cannot be told apart")
    assert all(float(row["low"]) < 0 < float(row["high"]) for row in found)
    call("report", "runs/results.csv", "--baseline=a", "--out=again").succeeded()
    for ours, theirs in zip(found, table("again/comparison.csv"), strict=True):
        for key in ("seeds", "difference", "low", "high"):
            assert float(ours[key]) == pytest.approx(float(theirs[key]), abs=1e-4)
    for name in ("table.md", "results.csv"):
        assert Path("again", name).read_text().count("\n") == Path("runs", name).read_text().count(
            "\n"
        )
    call("report", "runs/table.csv").failed(1, "not a report's results.csv")


def test_a_copy_of_a_run_is_no_second_seed(one_recipe_twice):
    for name, seed in enumerate([0, 0, 3, 4]):
        shutil.copytree(one_recipe_twice / str(seed), f"runs/{name}")
    call("report", "runs").succeeded()
    assert {(row["seeds"], row["low"]) for row in table("runs/comparison.csv")} == {("1", "")}


def test_a_report_lists_the_failed_trials_by_their_files_and_shows_the_commonest_confusion():
    class_folders("mine", classes=14, images=4)
    job = (
        *MICRO[4:],
        "trainer.max_steps=0",
        "evaluation.protocols=[within]",
        "evaluation.trials=300",
    )
    call("train", "data=folder", "data.path=mine", *job, "hydra.run.dir=run").succeeded()
    (row,), failed = rows("run", split="test"), table("run/failed_trials.csv")
    assert len(failed) == round(row["trials"] * (1 - row["accuracy"])) > 0
    for each in failed:
        files = [Path("mine", each[key]) for key in ("query", "true_reference", "chosen_reference")]
        assert all(file.is_file() for file in files)
        assert [f.parent.name for f in files] == [each["true_class"]] * 2 + [each["chosen_class"]]
    pairs = Counter(frozenset([each["true_class"], each["chosen_class"]]) for each in failed)
    first = html.parse("run/report.html").find(".//details//tr[td]")
    *_, true, chosen, count = (cell.text for cell in first)
    assert int(count) == pairs[frozenset([true, chosen])] == max(pairs.values())
    assert len(first.findall(".//img")) == 3


def test_seeds_with_further_protocols_share_a_row_and_give_verdicts_from_the_csv(
    add_run, not_about_figures
):
    for seed, model in product(range(3), ("koch", "sabour")):
        folder = add_run(f"{model}{seed}", 0.8, model=model, data="glyphs", seed=seed)
        if seed == 2:
            found = metrics(folder)
            kept = [x for x in found["results"] if x["protocol"] not in ("styles", "small_changes")]
            (folder / "metrics.json").write_text(json.dumps(found | {"results": kept}))
    call("report", "runs").succeeded()
    out = call("report", "runs/results.csv", "--baseline=koch", "--out=again").succeeded().out
    assert "| koch | glyphs, test | 3 |" in out and "80.0 ± 0.0 from 2 of the seeds" in out
    verdicts = [line for line in out.splitlines() if "its due" in line]
    assert len(verdicts) == 2 and all("cannot be told from" in line for line in verdicts)
    assert "Beyond the overall gap" in Path("again/report.html").read_text()
