"""The encoder and the head as one ONNX graph."""

import json
import logging
import warnings
from dataclasses import asdict
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from twincaps.errors import TwincapsError
from twincaps.models.siamese import Siamese


class _Graph(nn.Module):
    """References come in as embeddings, so that they are embedded only once."""

    def __init__(self, model: Siamese) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor, references: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.model(images)
        return embeddings, self.model.calibration.scores(self.model.head(embeddings, references))


def onnx_file(model: Siamese) -> bytes:
    if not find_spec("onnxscript"):
        raise TwincapsError(
            'Exporting needs the extra `onnx`. In the checkout: pip install ".[onnx]"'
        )
    example = torch.zeros(2, *model.preparation.shape), torch.zeros(3, model.embedding_size)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns that torchvision is missing
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Graph(model.cpu()).eval(),
            example,
            input_names=["images", "references"],
            output_names=["embeddings", "scores"],
            dynamic_shapes=({0: "batch"}, {0: "reference_count"}),
            verbose=False,
        )
    assert program
    description = {
        "preparation": asdict(model.preparation),
        "calibration": asdict(model.calibration),
    }
    program.model.metadata_props["twincaps"] = json.dumps(description)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # a stack trace, with the paths of this machine
    return bytes(program.model_proto.SerializeToString())
