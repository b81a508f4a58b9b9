import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.harness import call, metrics
from twincaps.reporting.pictures import Comparison
from twincaps.reporting.runs import find_runs, group_runs
from twincaps.reporting.table import Table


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
            row.update(data=data, accuracy=accuracy)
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
    comparison = Comparison.of(series())
    assert re.search(r"deepcaps2 minus koch.*\+25\.0 points", comparison.sentence())
    assert [len(axes.images) for axes in comparison.figure().axes] == [3 * 6, 2 * 6]


def test_no_runs_is_an_error():
    call("report", ".").failed(1, "No runs")


def test_the_latex_table_is_ready_for_a_paper(add_run):
    add_run("a", 0.9, images_seen=512_000)
    add_run("b", 0.8, model="sabour", images_seen=12)
    out = call("report", "runs").succeeded().out
    assert "| Images seen |" in out and "| 512,000 |" in out and "| 12 |" in out
    latex = Path("runs/table.tex").read_text()
    found = {line.split(" & ")[0]: line for line in latex.splitlines() if " & " in line}
    assert found["koch"].count(r"\textbf{90.0}") == 3 and "textbf" not in found["sabour"]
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
