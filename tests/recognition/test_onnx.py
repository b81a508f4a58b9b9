import numpy as np
import onnxruntime
import pytest

from tests.support.harness import call
from tests.support.makers import glyph, shipped_model
from twincaps.models import load_model, save_model


@pytest.mark.parametrize("name", ["pretrained", "deepcaps1", "stacked"])
def test_onnxruntime_scores_as_torch_does_at_any_batch_size(name):
    model = load_model() if name == "pretrained" else shipped_model(name).eval()
    save_model(model, "model.safetensors")
    call("export", "model.onnx", "--model", "model.safetensors").succeeded()
    session = onnxruntime.InferenceSession("model.onnx")
    for queries, references in [(1, 1), (5, 7)]:
        pixels = model.preparation.stacked(glyph(n) for n in range(queries + references))
        left, right = model.embed([pixels]).split([queries, references])
        inputs = {"images": model.as_input(pixels[:queries]).numpy(), "references": right.numpy()}
        embeddings, scores = session.run(["embeddings", "scores"], inputs)
        np.testing.assert_allclose(embeddings, left, atol=1e-4)
        np.testing.assert_allclose(scores, model.scores(left, right), atol=2e-3)
