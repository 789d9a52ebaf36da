"""A sparse matrix times a dense one in plain torch, where no kernel runs."""

import torch
from torch import Tensor

from graphken.kernels.rows import Rows, ends_of


def plain_product(rows: Rows, dense: Tensor, dropout: float = 0.0) -> Tensor:
    """For the devices and number types that have no kernel. It stores a row per entry."""
    ends, others, weights = (
        torch.tensor(part, device=dense.device) for part in (ends_of(rows), rows.others, rows.weights)
    )
    terms = dense[others.long()] * torch.nn.functional.dropout(weights, dropout)[:, None]
    return terms.new_zeros(len(rows.starts) - 1, dense.shape[1]).index_add(0, ends.long(), terms)
