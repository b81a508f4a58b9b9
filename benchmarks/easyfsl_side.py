"""easyfsl's side of benchmarks/classifiers.py. It runs in another environment, with no twincaps."""

import json
import sys
import time

import numpy as np
import torch
from easyfsl import methods
from easyfsl.samplers import TaskSampler
from easyfsl.utils import evaluate
from torch.utils.data import DataLoader


def in_a_loop(method: methods.FewShotClassifier) -> tuple[float, float]:
    """With no DataLoader, which is faster than its own `evaluate`."""
    labels, right, start = torch.arange(ways).repeat_interleave(shots), 0, time.process_time()
    for given, asked, truth in zip(references, queries, data["truth"], strict=True):
        support = embeddings.index_select(0, given.flatten())
        if isinstance(method, methods.SimpleShot):
            method.feature_centering = support.mean(0)
        method.process_support_set(support, labels)
        right += (method(embeddings.index_select(0, asked)).argmax(1) == truth).sum().item()
    return right / queries.numel(), time.process_time() - start


def by_its_loader(method: methods.FewShotClassifier) -> float:
    """As its own benchmark runs it, on a tenth of the episodes. The time is scaled up."""
    sampler = TaskSampler.__new__(TaskSampler)  # its constructor fails under a recent torch
    sampler.n_way, sampler.n_shot, sampler.n_query = ways, shots, queries.shape[1] // ways
    by_class = queries.gather(1, data["truth"].argsort(1)).unflatten(1, (ways, -1))
    drawn = torch.cat([references, by_class], 2).flatten(1)[::10].tolist()
    items = list(zip(embeddings, data["labels"].tolist(), strict=True))
    loader = DataLoader(items, batch_sampler=drawn, collate_fn=sampler.episodic_collate_fn)
    start = time.process_time()
    evaluate(method, loader, "cpu", use_tqdm=False)
    return (time.process_time() - start) * len(queries) / len(drawn)


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    data = {name: torch.tensor(array) for name, array in np.load(sys.argv[1]).items()}
    embeddings, references, queries = (data[key] for key in ("embeddings", "references", "queries"))
    _, ways, shots = references.shape
    found = {}
    for name, method in {
        "prototype": methods.PrototypicalNetworks(),
        "simpleshot": methods.SimpleShot(feature_normalization=2),
        "laplacianshot": methods.LaplacianShot(feature_normalization=2),
        "tim": methods.TIM(feature_normalization=2),
    }.items():
        bare = min(in_a_loop(method) for _ in range(1 if name == "tim" else 3))
        found[name] = [*bare, by_its_loader(method)]
    print(json.dumps(found))
