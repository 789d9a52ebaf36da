"""Coding trees of many graphs: MERGE, and then DROP down to a fixed height.

Dropping an inner node with C edges between its children changes the entropy by
(2C / V) log2(parent's volume / node's volume).
"""

import math
from typing import Any

import numba
import numpy as np
from numba import prange

from graphken.kernels.containers import NONE, push, remove
from graphken.kernels.launch import BLOCKS, balanced_blocks, inlined, inner, threaded
from graphken.kernels.tree_merge import INSIDE, PARENT, TOTAL, VOLUME, merge, new_work

# The columns of a tree node's numbers.
DEPTH = 0  # counted from 0
GROUP = 1


def build(graph_starts: np.ndarray, starts: np.ndarray, others: np.ndarray, height: int) -> tuple[Any, Any]:
    """Each node's group at each depth, and each graph's entropy. The edges are symmetric and within their graphs."""
    groups = np.empty((graph_starts[-1], height - 1), np.int32)
    entropy = np.empty(len(graph_starts) - 1)
    blocks = balanced_blocks(starts[graph_starts] + graph_starts)
    # Threads take runs of blocks, so they are interleaved in case the large graphs all come last.
    _build(graph_starts, starts, others, blocks, np.random.default_rng(0).permutation(BLOCKS), groups, entropy)
    return groups, entropy


@inlined
def _parent(tree: Any, node: int) -> int:
    """The nearest ancestor that is not dropped. A dropped node has no edges inside."""
    ancestor = tree[node, PARENT]
    while ancestor != NONE and not tree[ancestor, INSIDE]:
        ancestor = tree[ancestor, PARENT]
    while tree[node, PARENT] != ancestor:
        following = tree[node, PARENT]
        tree[node, PARENT] = ancestor
        node = following
    return ancestor


@inlined
def _cost(work: Any, node: int) -> float:
    parent = _parent(work.tree, node)
    above = work.whole[TOTAL] if parent == NONE else work.tree[parent, VOLUME]
    return work.tree[node, INSIDE] * math.log2(above / work.tree[node, VOLUME])


@inlined
def _height(children: Any, node: int) -> int:
    """`children` counts a node's children by height. Past the wanted height the number is of no interest."""
    for height in range(children.shape[1] - 1, 0, -1):
        if children[node, height]:
            return min(height + 1, children.shape[1] - 1)
    return 1


@inlined
def _on_long_branch(tree: Any, children: Any, node: int) -> bool:
    length = _height(children, node)
    while node != NONE and length < children.shape[1]:
        node = _parent(tree, node)
        length += 1
    return length >= children.shape[1]


@inlined
def _drop(tree: Any, children: Any, node: int) -> None:
    parent = _parent(tree, node)
    inside = tree[node, INSIDE]
    old = _height(children, node)
    tree[node, INSIDE] = 0
    if parent == NONE:
        return
    tree[parent, INSIDE] += inside
    before = _height(children, parent)
    children[parent, old] -= 1
    for height in range(children.shape[1]):
        children[parent, height] += children[node, height]
    while _height(children, parent) != before and _parent(tree, parent) != NONE:
        old = before
        new = _height(children, parent)
        parent = _parent(tree, parent)
        before = _height(children, parent)
        children[parent, old] -= 1
        children[parent, new] += 1


@inner
def _flatten(work: Any, children: Any, leaves: int, nodes: int) -> None:
    """Costs only rise as other nodes are dropped, so here too a key is mended when it comes to the top."""
    tree = work.tree
    top = NONE
    for node in range(leaves, nodes):
        for height in range(children.shape[1]):
            children[node, height] = 0
    for node in range(leaves, nodes):
        if tree[node, PARENT] != NONE:
            children[tree[node, PARENT], _height(children, node)] += 1
        top = push(work.queue, top, node, _cost(work, node), float(node))
    while top != NONE:
        node = top
        top = remove(work.queue, top, top)
        if _on_long_branch(tree, children, node):
            cost = _cost(work, node)
            if cost == work.queue.keys[node, 0]:
                _drop(tree, children, node)
            else:
                top = push(work.queue, top, node, cost, float(node))


@inner
def _read_off(work: Any, numbers: Any, nodes: int, groups: Any) -> float:
    """Number the groups of each depth in the order of their first nodes, and return the tree's entropy."""
    tree = work.tree
    total = work.whole[TOTAL]
    entropy = 0.0
    for node in range(nodes - 1, -1, -1):
        parent = _parent(tree, node)
        numbers[node, DEPTH] = 0 if parent == NONE else numbers[parent, DEPTH] + 1
        weight = tree[node, VOLUME] if node < len(groups) else -2 * tree[node, INSIDE]
        if weight:
            entropy += weight / total * math.log2(total / tree[node, VOLUME])
        numbers[node, GROUP] = NONE
    for depth in range(groups.shape[1]):
        count = 0
        for leaf in range(len(groups)):
            node = leaf
            while numbers[node, DEPTH] > depth:
                node = tree[node, PARENT]
            if node == leaf or numbers[node, GROUP] == NONE:  # A leaf that hangs higher is a group of its own.
                numbers[node, GROUP] = count
                count += 1
            groups[leaf, depth] = numbers[node, GROUP]
    return entropy


@numba.njit
def _build_block(graph_starts: Any, starts: Any, others: Any, groups: Any, entropy: Any) -> None:
    most_nodes = most_edges = 0
    for graph in range(len(entropy)):
        most_nodes = max(most_nodes, graph_starts[graph + 1] - graph_starts[graph])
        most_edges = max(most_edges, (starts[graph_starts[graph + 1]] - starts[graph_starts[graph]]) // 2)
    work = new_work(most_nodes, most_edges)
    children = np.empty((2 * most_nodes, groups.shape[1] + 2), np.int32)
    for graph in range(len(entropy)):
        first = graph_starts[graph]
        last = graph_starts[graph + 1]
        nodes = merge(work, starts, others, first, last - first)
        _flatten(work, children, last - first, nodes)
        entropy[graph] = _read_off(work, children, nodes, groups[first:last])


@threaded
def _build(graph_starts: Any, starts: Any, others: Any, blocks: Any, order: Any, groups: Any, entropy: Any) -> None:
    for turn in prange(BLOCKS):
        first = blocks[order[turn]]
        last = blocks[order[turn] + 1]
        _build_block(graph_starts[first : last + 1], starts, others, groups, entropy[first:last])
