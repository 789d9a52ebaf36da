"""The speed peer: OODGAT written the usual way, on PyG's `MessagePassing` with dense features."""

import torch
from torch import nn
from torch.nn import functional
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import add_self_loops, remove_self_loops, softmax

from graphken.methods.nodes.oodgat import Pass


def with_loops(edge_index, count):
    """Done once, outside the timed part, as our side also prepares its graph once."""
    return add_self_loops(remove_self_loops(edge_index)[0], num_nodes=count)[0]


class PygOODGATConv(MessagePassing):
    """Has the parameter names of `gk.nn.OODGATConv`, and expects self-loops in `edge_index`."""

    def __init__(self, inputs, width, heads=4, dropout=0.6, concat=True):
        super().__init__(aggr="add", node_dim=0)
        self.dropout = dropout
        self.concat = concat
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, heads * width)))
        self.att = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width)))
        self.bias = nn.Parameter(torch.zeros(heads * width if concat else width))

    def forward(self, x, edge_index, return_scores=False):
        z = (x @ self.weight).view(-1, *self.att.shape)
        scores = (z * self.att).sum(-1)
        out = self.propagate(edge_index, z=z, w=scores.sigmoid())
        out = (out.flatten(1) if self.concat else out.mean(1)) + self.bias
        return (out, scores) if return_scores else out

    def message(self, z_j, w_i, w_j, index, ptr, size_i):
        attention = softmax(1 - (w_i - w_j).abs(), index, ptr, size_i)
        return functional.dropout(attention, self.dropout, self.training)[..., None] * z_j


class PygNetwork(nn.Module):
    def __init__(self, inputs, classes, settings):
        super().__init__()
        heads = settings.heads
        self.dropout = settings.dropout
        self.first = PygOODGATConv(inputs, settings.width, heads, settings.attention_dropout)
        self.second = PygOODGATConv(heads * settings.width, classes, heads, settings.attention_dropout, concat=False)

    def forward(self, x, edge_index):
        hidden, first = self.first(functional.dropout(x, self.dropout, self.training), edge_index, True)
        hidden = functional.elu(hidden)
        logits, second = self.second(functional.dropout(hidden, self.dropout, self.training), edge_index, True)
        return Pass(logits.log_softmax(1).T, first.mean(1), second.mean(1), hidden)
