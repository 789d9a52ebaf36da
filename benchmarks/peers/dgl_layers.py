"""Speed peers on DGL, which needs an environment of its own: name its Python in GRAPHKEN_DGL_PYTHON."""

import dgl
import torch
from dgl.nn import GATConv, GATv2Conv
from torch import nn
from torch.nn import functional


def graph_of(pairs, nodes):
    graph = dgl.graph(tuple(pairs), num_nodes=nodes).remove_self_loop().add_self_loop()
    graph.create_formats_()
    return graph


class OODGATConv(nn.Module):
    def __init__(self, inputs, width, heads, attn_drop):
        super().__init__()
        self.linear, self.dropout = nn.Linear(inputs, heads * width, bias=False), attn_drop
        self.att, self.bias = nn.Parameter(torch.randn(heads, width) / 6), nn.Parameter(torch.zeros(heads, width))

    def forward(self, graph, x):
        z = self.linear(x).view(-1, *self.att.shape)
        w = (z * self.att).sum(-1, keepdim=True).sigmoid()
        attention = dgl.ops.edge_softmax(graph, 1 - dgl.ops.u_sub_v(graph, w, w).abs())
        return dgl.ops.u_mul_e_sum(graph, z, functional.dropout(attention, self.dropout)) + self.bias


class AsPyg(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, graph):
        return self.layer(graph, x).flatten(1)


def build(name, inputs, width, heads, dropout):
    kind = {"OODGAT": OODGATConv, "GAT": GATConv, "GATv2": GATv2Conv}[name]
    return AsPyg(kind(inputs, width, heads, attn_drop=dropout))
