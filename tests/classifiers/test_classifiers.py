"""Each classifier against a plain loop over single episodes, written from its formula."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from torch.nn.functional import cross_entropy, normalize

from tests.support.makers import shipped_model
from twincaps import classifiers

SHAPES = st.tuples(st.integers(2, 5), st.integers(1, 4), st.integers(2, 12), st.integers(0, 99))


def episodes(ways, shots, count, seed, size=6):
    torch.manual_seed(seed)
    centres = torch.randn(3, ways, size) + 1
    queries = centres[:, torch.randint(ways, (count,))] + torch.randn(3, count, size)
    return centres[:, :, None] + torch.randn(3, ways, shots, size), queries


def unit(vector):
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def plain_prototype(references, queries):
    return [[-np.sum((q - own.mean(0)) ** 2) for own in references] for q in queries]


def plain_simpleshot(references, queries):
    centre = np.concatenate(references).mean(0)
    means = [unit(unit(own - centre).mean(0)) for own in references]
    return [[(q - centre) @ mean for mean in means] for q in queries]


def plain_logistic(references, queries):
    def loss(flat):
        weights = flat.reshape(len(references), -1)
        each = (log_softmax(weights @ x)[k] for k, own in enumerate(unit(references)) for x in own)
        return flat @ flat / 2 - sum(each)

    best = minimize(loss, np.zeros(references[:, 0].size)).x
    return unit(queries) @ best.reshape(len(references), -1).T


def plain_laplacianshot(references, queries):
    references, queries = unit(references), unit(queries)
    directions, members = unit(references.mean(1)), [list(own) for own in references]
    for moved in queries + references.mean((0, 1)) - queries.mean(0):
        members[np.argmax(directions @ moved)].append(moved)
    means = [softmax(unit(np.array(x)) @ d) @ x for x, d in zip(members, directions, strict=True)]
    distances = np.array([[np.sum((q - mean) ** 2) for mean in means] for q in queries])
    neighbours = [np.argsort(np.linalg.norm(queries - q, axis=1))[1:3] for q in queries]
    labels = softmax(-distances, 1)
    for _ in range(20):
        labels = softmax([0.7 * labels[own].sum(0) for own in neighbours] - distances, 1)
    return labels


def plain_tim(references, queries, lr=1e-4):
    references, queries = torch.tensor(unit(references)), torch.tensor(unit(queries))
    truth = torch.arange(len(references)).repeat_interleave(references.shape[1])
    adam = torch.optim.Adam([means := references.mean(1).requires_grad_()], lr)
    for _ in range(50):
        answers = (10 * queries @ normalize(means).T).softmax(1)
        loss = cross_entropy(10 * references.flatten(0, 1) @ normalize(means).T, truth)
        loss += 0.1 * torch.special.entr(answers).sum(1).mean()
        adam.zero_grad()
        (loss - torch.special.entr(answers.mean(0)).sum()).backward()
        adam.step()
    return (10 * queries @ normalize(means).T).detach().numpy()


def plain_propagation(references, queries):
    ways, points = len(references), [*np.concatenate(references), *queries]
    others = [[j for j in range(len(points)) if j != i] for i in range(len(points))]
    hubs = [
        np.mean(sorted(x @ points[j] for j in own)[-8:])
        for x, own in zip(points, others, strict=True)
    ]
    labels = np.vstack(
        [2 * np.eye(ways).repeat(references.shape[1], 0), np.zeros((len(queries), ways))]
    )
    for _ in range(5):
        last = labels / labels.sum(0)
        for i in range(len(points) - len(queries), len(points)):
            votes = sum(np.exp(points[i] @ points[j] - hubs[j] / 2) * last[j] for j in others[i])
            votes /= sum(np.exp(points[i] @ points[j] - hubs[j] / 2) for j in others[i])
            labels[i] = (labels[i] + votes / (votes.sum() + 0.01)) / 2
    return labels[-len(queries) :]


def batched(name, references, queries):
    if name != "propagation":
        return classifiers.BUILT_IN[name](references, queries)
    points = torch.cat([references.flatten(1, 2), queries], 1)
    return classifiers.propagation(references, points @ points.mT)


def assert_same(found, expected):
    """Up to a constant for each query, which changes no answer."""
    found, expected = (np.array(x) - np.mean(x, -1, keepdims=True) for x in (found, expected))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize(
    "name", ["prototype", "simpleshot", "logistic", "laplacianshot", "tim", "propagation"]
)
@settings(max_examples=5)
@given(SHAPES)
def test_a_batch_gives_what_a_loop_over_its_episodes_gives(name, shape):
    references, queries = episodes(*shape)
    each = zip(references.double().numpy(), queries.double().numpy(), strict=True)
    expected = [globals()[f"plain_{name}"](*episode) for episode in each]
    assert_same(batched(name, references, queries).numpy(), expected)


def test_tims_gradient_is_autograds_when_the_steps_are_long():
    references, queries = episodes(4, 2, 12, 0)
    expected = plain_tim(references[0].double().numpy(), queries[0].double().numpy(), lr=1e-2)
    assert_same(classifiers.tim(references, queries, lr=1e-2)[0].numpy(), expected)
    assert not np.allclose(classifiers.tim(references, queries)[0], expected, atol=0.1)


@pytest.mark.parametrize(
    "name", ["prototype", "simpleshot", "logistic", "laplacianshot", "propagation"]
)
def test_it_makes_no_tensor_on_another_device(name):
    references, queries = (each.to("meta") for each in episodes(3, 2, 9, 0))
    assert batched(name, references, queries).shape == (3, 9, 3)


@pytest.mark.parametrize("name", ["twincaps_small", "protonet", "matchingnet", "relationnet"])
def test_couples_pools_the_shots_as_each_paper_does(name):
    model = shipped_model(name).eval()
    references, queries = (x / 9 for x in episodes(3, 4, 5, 0, model.embedding_size))
    scores = model.scores(queries, references.flatten(1, 2)).unflatten(-1, (3, 4))
    found = classifiers.couples(model, references, queries, scores)
    for own, theirs, query in zip(found[1], scores[1], queries[1], strict=True):
        if name == "matchingnet":
            own, expected = own.softmax(0), theirs.flatten().softmax(0).view(3, 4).sum(1)
        elif name == "twincaps_small":
            own, expected = own.sigmoid().float(), theirs.sigmoid().mean(1)
        else:
            expected = model.scores(query[None], references[1].mean(1))[0]
        torch.testing.assert_close(own, expected, atol=1e-4, rtol=1e-4)
    assert torch.equal(classifiers.nearest(scores), scores.sort().values[..., -1])


def test_the_relation_head_convolves_the_two_maps_side_by_side():
    head, (left, right) = shipped_model("relationnet").head.eval(), torch.randn(2, 3, 1600)
    kernel = torch.cat([head.ours.weight, head.theirs.weight], 1)
    maps = torch.cat([x.view(5, 5, 64) for x in (left[2], right[1])], -1).permute(2, 0, 1)
    expected = head.relation(torch.conv2d(maps[None], kernel, padding=1))[0, 0]
    torch.testing.assert_close(head(left, right)[2, 1], expected)
