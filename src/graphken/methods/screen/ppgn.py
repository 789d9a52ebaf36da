"""PPGN (Maron et al., NeurIPS 2019): a network on the n x n table of node pairs. Its time grows as n cubed."""

import numpy as np
import torch
from torch import Tensor, nn

from graphken.core.packed import spans
from graphken.nn.networks.batch import Batch
from graphken.nn.networks.graph_encoders import two_layers

MAX_NODES = 300
BLOCKS = 3  # as in the paper
BANDS_PER_DOUBLING = 3  # Graphs in one band of sizes are padded together, which at most doubles their cost.


class Block(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.left = two_layers(inputs, width)
        self.right = two_layers(inputs, width)
        self.joined = nn.Linear(inputs + width, width)

    def forward(self, cells: Tensor, is_real: Tensor) -> Tensor:
        """`cells` is graphs x nodes x nodes x channels. Each channel has its own matrix product."""
        left = (self.left(cells).relu() * is_real).permute(0, 3, 1, 2)
        right = (self.right(cells).relu() * is_real).permute(0, 3, 1, 2)
        product = (left @ right).permute(0, 2, 3, 1)
        return self.joined(torch.cat([cells, product], dim=3))


class PPGN(nn.Module):
    def __init__(self, inputs: int, classes: int, width: int = 32) -> None:
        super().__init__()
        self.width = width
        channels = [inputs + 1] + [width] * (BLOCKS - 1)  # One more holds the edges.
        self.blocks = nn.ModuleList(Block(count, width) for count in channels)
        self.head = nn.Linear(2 * BLOCKS * width, classes)

    def forward(self, batch: Batch) -> Tensor:
        _, pooled = self.embed(batch)
        return self.head(pooled)

    def embed(self, batch: Batch, edge_weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The last block's diagonal for the nodes; each block's largest value on and off it for the graphs."""
        graphs = batch.graphs
        # Degrees stay unweighted: a weight may be negative.
        scale = torch.as_tensor(graphs.degrees.clip(min=1)).float().rsqrt()
        edge_values = scale[batch.ends].prod(dim=0)
        if edge_weights is not None:
            edge_values = edge_values * edge_weights

        nodes = torch.zeros(len(batch.x), self.width)
        pooled = torch.zeros(len(batch), self.head.in_features)
        has_nodes = graphs.sizes > 0
        bands = np.ceil(BANDS_PER_DOUBLING * np.log2(graphs.sizes.clip(min=1)))
        edge_starts = graphs.adjacency.indptr[graphs.starts]
        for band in np.unique(bands[has_nodes]):
            rows = np.flatnonzero((bands == band) & has_nodes)
            band_nodes, band_pooled = self._embed_padded(batch.take(rows), edge_values[spans(edge_starts, rows)])
            nodes[graphs.nodes_of(rows)] = band_nodes
            pooled[rows] = band_pooled
        return nodes, pooled

    def _embed_padded(self, batch: Batch, edge_values: Tensor) -> tuple[Tensor, Tensor]:
        size = int(batch.graphs.sizes.max())
        owners = batch.owners
        place = torch.arange(len(owners)) - torch.as_tensor(batch.graphs.starts)[owners]  # within its graph
        sources, targets = batch.ends
        cells = torch.zeros(len(batch), size, size, batch.x.shape[1] + 1)
        cells[owners[targets], place[targets], place[sources], 0] = edge_values
        cells[owners, place, place, 1:] = batch.x

        is_node = torch.arange(size) < batch.sizes
        is_real = (is_node[:, None] & is_node[:, :, None])[..., None]
        is_diagonal = torch.eye(size, dtype=torch.bool)[..., None]
        pooled = []
        for block in self.blocks:
            cells = block(cells, is_real)
            on_diagonal = cells.diagonal(0, 1, 2).masked_fill(~is_node[:, None], -torch.inf)
            pooled.append(on_diagonal.max(dim=2).values)
            off_diagonal = cells.masked_fill(~is_real | is_diagonal, -torch.inf).flatten(1, 2)
            pooled.append(off_diagonal.max(dim=1).values.nan_to_num(neginf=0))  # A lone node has no such cell.
        return cells[owners, place, place], torch.cat(pooled, dim=1)
