"""PPGN (Maron et al., NeurIPS 2019): a network on the n x n table of node pairs. Its time grows as n cubed."""

import numpy as np
import torch
from torch import Tensor, nn

from graphken.core.packed import spans
from graphken.nn.networks.batch import Batch
from graphken.nn.networks.graph_encoders import two_layers

MAX_NODES = 300
BLOCKS = 3


class Block(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.left = two_layers(inputs, width)
        self.right = two_layers(inputs, width)
        self.joined = nn.Linear(inputs + width, width)

    def forward(self, cells: Tensor, real: Tensor) -> Tensor:
        left, right = ((side(cells).relu() * real).permute(0, 3, 1, 2) for side in (self.left, self.right))
        return self.joined(torch.cat([cells, (left @ right).permute(0, 2, 3, 1)], 3))


class PPGN(nn.Module):
    def __init__(self, inputs: int, classes: int, width: int = 32) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(size, width) for size in [inputs + 1] + [width] * (BLOCKS - 1))
        self.head, self.width = nn.Linear(2 * BLOCKS * width, classes), width

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.embed(batch)[1])

    def embed(self, batch: Batch, edge_weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The last block's diagonal for the nodes; each block's largest value on and off it for the graphs."""
        graphs, sizes = batch.graphs, batch.graphs.sizes
        # Degrees stay unweighted: a weight may be negative.
        scale = torch.as_tensor(graphs.degrees.clip(1)).float().rsqrt()
        values = scale[batch.ends].prod(0) * (1 if edge_weights is None else edge_weights)
        nodes, pooled = torch.zeros(len(batch.x), self.width), torch.zeros(len(batch), self.head.in_features)
        bands, edge_starts = np.ceil(3 * np.log2(sizes.clip(1))), graphs.adjacency.indptr[graphs.starts]
        for band in np.unique(bands[sizes > 0]):  # Graphs of like size are padded together.
            rows = np.flatnonzero((bands == band) & (sizes > 0))
            part = batch.take(rows)
            nodes[graphs.nodes_of(rows)], pooled[rows] = self._padded(part, values[spans(edge_starts, rows)])
        return nodes, pooled

    def _padded(self, batch: Batch, values: Tensor) -> tuple[Tensor, Tensor]:
        size, owners = int(batch.graphs.sizes.max()), batch.owners
        place = torch.arange(len(owners)) - torch.as_tensor(batch.graphs.starts)[owners]
        sources, targets = batch.ends
        cells = torch.zeros(len(batch), size, size, batch.x.shape[1] + 1)
        cells[owners[targets], place[targets], place[sources], 0] = values
        cells[owners, place, place, 1:] = batch.x
        present = torch.arange(size) < batch.sizes
        real = (present[:, None] & present[:, :, None])[..., None]
        diagonal = torch.eye(size, dtype=torch.bool)[..., None]
        pooled = []
        for block in self.blocks:
            cells = block(cells, real)
            pooled.append(cells.diagonal(0, 1, 2).masked_fill(~present[:, None], -torch.inf).max(2).values)
            pooled.append(
                cells.masked_fill(~real | diagonal, -torch.inf).flatten(1, 2).max(1).values.nan_to_num(neginf=0)
            )
        return cells[owners, place, place], torch.cat(pooled, 1)
