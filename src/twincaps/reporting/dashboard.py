"""The saved view that `twincaps dashboard` keeps in a W&B project."""

from typing import Any

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as views

from twincaps.errors import Stopped, TwincapsError
from twincaps.reporting.wandb import ADVICE, STEP

NAME = "twincaps"
ACCURACY = "final/test/within"


def save_view(project: str, entity: str | None) -> str:
    """Its address. A later call replaces its panels, and keeps the filters that people set."""
    try:
        entity = entity or wandb.Api().default_entity or ""
        view = views.Workspace(entity=entity, project=project, name=NAME)
        view._internal_name = f"nw-{NAME}-v"  # a fixed address, which is how it is found again
        try:
            view = views.Workspace.from_url(view.url)
        except ValueError as error:
            if not str(error).startswith("Workspace"):  # which is all that a new view lacks
                raise
        view.sections = sections()
        return str(view.save().url)
    except ValueError as error:
        raise TwincapsError(
            f"{error} A run with logger=wandb logger.project={project} makes it."
        ) from error
    except Stopped:
        raise
    except Exception as error:  # its service's errors share no class
        raise TwincapsError(f"W&B did not save the view: {error} {ADVICE}.") from error


def sections() -> list[views.Section]:
    def section(name: str, columns: int, *own: Any) -> views.Section:
        layout = views.SectionLayoutSettings(columns=columns, rows=-(-len(own) // columns))
        return views.Section(name=name, panels=list(own), is_open=True, layout_settings=layout)

    def table(key: str) -> object:
        return panels.WeavePanelSummaryTable(table_name=key)

    def curve(key: str, axis: str) -> object:
        return panels.CustomChart(
            query={"summaryTable": {"tableKey": f"curves/{key}_table"}},
            chart_name="wandb/line/v0",
            chart_fields={"x": axis, "y": "accuracy", "stroke": "model"},
            chart_strings={"title": f"Accuracy against {axis}"},
        )

    def over_seeds(key: str) -> object:
        return panels.LinePlot(
            title=key,
            x=STEP,
            y=[key],
            groupby=panels.Config("model.name"),
            groupby_aggfunc="mean",
            groupby_rangefunc="stddev",
        )

    def against(key: str) -> object:
        x, y = panels.SummaryMetric(key), panels.SummaryMetric(ACCURACY)
        return panels.ScatterPlot(title=f"Accuracy against {key}", x=x, y=y, log_x=True)

    trained = ("train/loss", "validation/accuracy", "validation/verification")
    return [
        section("The table", 1, table("table"), table("comparison")),
        section("Ways and shots", 2, curve("n_way", "ways"), curve("n_shot", "shots")),
        section("Training, averaged over seeds", 3, *map(over_seeds, trained)),
        section("What accuracy costs", 2, against("parameters"), against("train_seconds")),
        section("The worst errors", 1, table("worst_errors")),
    ]
