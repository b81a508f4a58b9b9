"""`twincaps.evaluate`: the protocols, with no Hydra."""

import re
from copy import deepcopy
from typing import Any

from twincaps.data.shrinking import Limits
from twincaps.data.source import DataSource
from twincaps.errors import UsageError
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.suite import Suite
from twincaps.files import PathLike
from twincaps.formats.metrics import Row
from twincaps.keys import refuse_unknown_arguments
from twincaps.models.devices import pick_device
from twincaps.models.model_file import load_model
from twincaps.models.siamese import Siamese


def evaluate(
    model: Siamese | PathLike,
    source: DataSource,
    ways: int = 20,
    shots: int = 1,
    *,
    trust: bool = False,
    **settings: Any,
) -> list[Row]:
    """The rows of metrics.json. `settings` are the other keys of the `evaluation` group.

    The model is left as it was. One with no calibration is scored with one from validation.
    """
    if not isinstance(source, DataSource):
        raise UsageError(
            f"The source is a {type(source).__name__}, and must be a twincaps.data.DataSource, "
            "which knows its splits and classes. Use Folder(path), or subclass DataSource."
        )
    refuse_unknown_arguments("evaluation", settings, EvaluationSettings)
    settings |= {"ways": ways, "shots": shots}
    defaults = vars(EvaluationSettings())
    chosen = {f"evaluation.{key}" for key, value in settings.items() if value != defaults[key]}
    own = (
        deepcopy(model)
        if isinstance(model, Siamese)
        else load_model(model, trust).to(pick_device())
    )
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(source).__name__).lower()
    suite = Suite(name, source, own.preparation, EvaluationSettings(**settings), Limits(chosen))
    if not own.calibration.references:
        suite.validation.calibrate(own)
    return suite.run(own.eval()).rows
