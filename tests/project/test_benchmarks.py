"""What the benchmarks claim to measure. They time nothing here."""

import os
from concurrent.futures import Future

from torch.optim.optimizer import register_optimizer_step_post_hook

from benchmarks import chapter
from tests.support.harness import FEW_GLYPHS


def test_the_chapters_models_train_in_the_measured_process_and_the_probe_in_another(monkeypatch):
    steps, sent = [], []

    def submit(executor, work):
        sent.append(work)
        (answer := Future()).set_result(1e9)
        return answer

    monkeypatch.setattr(chapter, "STEPS", 2)
    monkeypatch.setattr(chapter.ProcessPoolExecutor, "submit", submit)
    with register_optimizer_step_post_hook(lambda *_: steps.append(os.getpid())):
        chapter.run("stacked", "data=glyphs", *FEW_GLYPHS, "couples.batch_size=2")
    assert steps == [os.getpid()] * 2 and sent == [chapter.peak_operations]
