"""easyfsl's side of benchmarks/classifiers.py. It runs in another environment, with no twincaps."""

import json
import sys
import time

import numpy as np
import torch
from easyfsl import methods
from easyfsl.datasets import FeaturesDataset
from easyfsl.samplers import TaskSampler
from easyfsl.utils import evaluate
from torch.utils.data import DataLoader

LOADED_EPISODES = 100  # its loader is timed on these, and the time is scaled up


def in_a_loop(method: methods.FewShotClassifier) -> tuple[float, float]:
    labels, right, start = torch.arange(ways).repeat_interleave(shots), 0, time.perf_counter()
    for given, asked, truth in zip(references, queries, data["truth"], strict=True):
        support = embeddings.index_select(0, given.flatten())
        if isinstance(method, methods.SimpleShot):
            method.feature_centering = support.mean(0)
        method.process_support_set(support, labels)
        right += (method(embeddings.index_select(0, asked)).argmax(1) == truth).sum().item()
    return right / queries.numel(), time.perf_counter() - start


def by_its_loader(method: methods.FewShotClassifier) -> float:
    """As its own benchmark does it. Its sampler draws other episodes, of the same size."""
    size = shots + queries.shape[1] // ways
    dataset = FeaturesDataset(
        [n // size for n in range(len(embeddings) // size * size)], embeddings, []
    )
    sampler = TaskSampler(dataset, ways, shots, size - shots, LOADED_EPISODES)
    loader = DataLoader(dataset, batch_sampler=sampler, collate_fn=sampler.episodic_collate_fn)
    start = time.perf_counter()
    evaluate(method, loader, "cpu", use_tqdm=False)
    return (time.perf_counter() - start) * len(queries) / LOADED_EPISODES


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[2]))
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
        by_loader = by_its_loader(method)  # first, so that it warms the bare loop up
        found[name] = [*in_a_loop(method), by_loader]
    print(json.dumps(found))
