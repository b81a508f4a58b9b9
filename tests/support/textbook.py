"""Routing by agreement as Sabour et al. print it, votes and all."""

import torch


def squash(s):
    squared = (s * s).sum(-1, keepdim=True)
    return squared / (1 + squared) * s / squared.sqrt()


def broadcast_votes(u, weight):
    """(batch, i, d) and (i, j, e, d) -> (batch, i, j, e)."""
    return (weight @ u[:, :, None, :, None]).squeeze(-1)


def einsum_votes(u, weight):
    return torch.einsum("bid,ijed->bije", u, weight)


def route(votes, rounds, bias=0):
    logits = votes.new_zeros(votes.shape[:3])
    for done in range(1, rounds + 1):
        couplings = logits.softmax(dim=2)
        v = squash((couplings[..., None] * votes).sum(1) + bias)
        if done < rounds:
            logits = logits + (votes * v[:, None]).sum(-1)
    return v
