"""A GIN as a PyG user writes it: a model to guard, and a speed peer."""

from functools import cache

import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_smiles

featurise = cache(from_smiles)


class GIN(nn.Module):
    def __init__(self, outputs, width=64):
        super().__init__()
        self.atoms = nn.ModuleList(nn.Embedding(120, width) for _ in range(9))
        self.layers = nn.ModuleList(pyg.GINConv(pyg.MLP([width] * 3)) for _ in range(3))
        self.head = pyg.MLP([width, width, outputs], dropout=0.2)

    def forward(self, x, edge_index, batch):
        x = sum(embed(column) for embed, column in zip(self.atoms, x.T, strict=True))
        for layer in self.layers:
            x = layer(x, edge_index).relu()
        return self.head(pyg.global_add_pool(x, batch))

    def run(self, batch):
        return self(batch.x, batch.edge_index, batch.batch)


def trained(smiles, targets, epochs):
    """A regressor for float targets, and otherwise a classifier."""
    targets = torch.as_tensor(targets)
    regress = targets.is_floating_point()
    model, graphs = GIN(1 if regress else int(targets.max()) + 1), [featurise(text).clone() for text in smiles]
    for graph, target in zip(graphs, targets, strict=True):
        graph.y = target.float().view(1, 1) if regress else target.view(1)
    optimiser, loss = torch.optim.Adam(model.parameters(), 2e-3), nn.MSELoss() if regress else nn.CrossEntropyLoss()
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        for batch in DataLoader(graphs, 128, shuffle=True, drop_last=True):
            optimiser.zero_grad()
            loss(model.run(batch), batch.y).backward()
            optimiser.step()
        schedule.step()
    return model.eval()
