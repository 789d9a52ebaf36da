"""AAGOD exactly as its authors' code runs it. Real strangers choose its epoch, so it is an oracle and not a product."""

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

EPOCHS, BATCH, RATE, WEIGHT, RHO = 29, 512, 0.02, 10.0, 0.4


def ssd(points, reference):
    gaps = points - reference.mean(0)
    return (gaps @ torch.linalg.pinv(reference.T.cov(), hermitian=True) * gaps).sum(1)


def lof_within(points, neighbours=5):
    distances = torch.cdist(points, points) + 0.01 + torch.diag(torch.full((len(points),), torch.inf))
    near, places = distances.topk(min(neighbours, len(points) - 1), largest=False)
    density = 1 / torch.maximum(near, near[:, -1][places]).mean(1)
    return density[places].mean(1) / density


def training_weights(chances, owners):
    """They are rescaled in training and not in evaluation, and only the first 128 graphs set the scale."""
    counts = torch.bincount(owners)
    totals = torch.zeros(len(counts)).index_add(0, owners, 1 - chances)
    return RHO * chances / (totals / counts.clamp(min=1))[counts > 0][:128].mean()


def original(network, training, validation, test, scorer):
    """The test scores at the epoch with the best validation AUROC. Both sets are half familiar, half strange."""
    batches = [training.take(rows) for rows in np.array_split(np.arange(len(training)), -(-len(training) // BATCH))]
    with torch.no_grad():
        nodes = {batch: network.embed(batch)[0] for batch in [*batches, validation, test]}
    width = nodes[test].shape[1]
    generator = nn.Sequential(nn.Linear(2 * width, 64), nn.ReLU(), nn.Linear(64, 1))
    for layer in generator[::2]:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)

    def chances(batch):
        logits = generator(torch.cat([nodes[batch][ends] for ends in batch.ends], 1))[:, 0]
        return (logits + torch.empty_like(logits).uniform_(1e-4, 1 - 1e-4).logit()).sigmoid()

    def embedded(batch):
        return network.embed(batch, chances(batch))[1]

    optimiser, best = torch.optim.Adam(generator.parameters(), RATE), (-1, None)
    for _ in range(EPOCHS):
        for batch in batches:
            weights = training_weights(chances(batch), batch.owners[batch.ends[0]])
            amplified, alone = (network.embed(batch, own)[1] for own in (weights, weights - 1))
            inside, outside = (
                ssd(points, amplified) if scorer == "mahalanobis" else lof_within(points)
                for points in (amplified, alone)
            )
            optimiser.zero_grad()
            (inside.mean() + WEIGHT / outside.mean() + WEIGHT * (weights - 1).norm()).backward()
            if all(parameter.grad.isfinite().all() for parameter in generator.parameters()):
                optimiser.step()
        with torch.no_grad():
            reference = torch.cat([embedded(batch) for batch in batches]) if scorer == "mahalanobis" else None
            chosen_by, scores = (
                (lof_within(embedded(part)) if reference is None else ssd(embedded(part), reference)).numpy()
                for part in (validation, test)
            )
        if (merit := roc_auc_score(np.arange(len(chosen_by)) >= len(chosen_by) / 2, chosen_by)) > best[0]:
            best = merit, scores
    return best[1]
