"""MERGE: join the two adjacent clusters that lower the structural entropy most, until two are left.

Joining clusters with c edges between them and volumes a and b changes the entropy by -(2c / V) log2(V / (a + b)).
Volumes only grow, so a key that is out of date is still a lower bound, and is mended when it comes to the top.
A hub would outdate all its pairs at every join. So pairs with the same larger cluster and the same c share a
bucket, whose order does not depend on the hub, and only the first of each bucket is in the queue.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from graphken.kernels.containers import NONE, emptied, enter, find, forget, new_heaps, new_table, push, remove
from graphken.kernels.launch import inlined, inner

# The columns of a tree node.
PARENT = 0
VOLUME = 1
INSIDE = 2  # the edges between different children

# The columns of a cluster.
NODE = 0  # its tree node
FIRST_END = 1  # the start of its list of ends

# The columns of an end. Pair p has the ends 2p and 2p + 1.
CLUSTER = 0
NEXT_END = 1

# The columns of a pair of clusters.
EDGES = 0  # A pair with no edges is gone.
OWNER = 1  # the larger cluster
BUCKET = 2

# The entries of `Work.whole`.
TOP = 0  # the queue's root
TOTAL = 1  # V

SHIFT = 2**26  # Two node numbers fit in a float's digits.


class Work(NamedTuple):
    tree: np.ndarray
    clusters: np.ndarray
    ends: np.ndarray
    pairs: np.ndarray
    whole: np.ndarray
    buckets: Any
    queue: Any
    by_clusters: Any  # two clusters -> their pair
    by_bucket: Any  # a cluster and c -> the first pair in that bucket


@numba.njit
def new_work(nodes: int, edges: int) -> Work:
    return Work(
        np.empty((2 * nodes, 3), np.int64),
        np.empty((nodes, 2), np.int64),
        np.empty((2 * edges, 2), np.int64),
        np.empty((edges, 3), np.int64),
        np.empty(2, np.int64),
        new_heaps(edges),
        new_heaps(max(edges, 2 * nodes)),
        new_table(edges),
        new_table(edges),
    )


@inlined
def _both(first: int, second: int) -> int:
    return min(first, second) * SHIFT + max(first, second)


@inlined
def _set_first(work: Any, old: int, new: int) -> None:
    """Put a bucket's new first pair in the place of the old one, in the table and in the queue."""
    if old != NONE:
        forget(work.by_bucket, old)
        work.whole[TOP] = remove(work.queue, work.whole[TOP], old)
    if new != NONE:
        enter(work.by_bucket, work.pairs[new, BUCKET], new)
        node = work.clusters[work.pairs[new, OWNER], NODE]
        volume = work.tree[node, VOLUME] + work.buckets.keys[new, 0]
        change = -work.pairs[new, EDGES] * math.log2(work.whole[TOTAL] / volume)
        tie = float(_both(node, np.int64(work.buckets.keys[new, 1])))
        work.whole[TOP] = push(work.queue, work.whole[TOP], new, change, tie)


@inlined
def _larger_first(work: Any, pair: int) -> tuple[int, int]:
    first = work.ends[2 * pair, CLUSTER]
    second = work.ends[2 * pair + 1, CLUSTER]
    larger = work.tree[work.clusters[first, NODE], VOLUME] >= work.tree[work.clusters[second, NODE], VOLUME]
    return (first, second) if larger else (second, first)


@inlined
def _file(work: Any, pair: int) -> None:
    owner, other = _larger_first(work, pair)
    work.pairs[pair, OWNER] = owner
    work.pairs[pair, BUCKET] = work.pairs[pair, EDGES] * SHIFT + owner
    first = find(work.by_bucket, work.pairs[pair, BUCKET])
    node = work.clusters[other, NODE]
    if push(work.buckets, first, pair, float(work.tree[node, VOLUME]), float(node)) == pair:
        _set_first(work, first, pair)


@inlined
def _unfile(work: Any, pair: int) -> None:
    first = find(work.by_bucket, work.pairs[pair, BUCKET])
    following = remove(work.buckets, first, pair)
    if first == pair:
        _set_first(work, pair, following)


@inlined
def _attach(work: Any, end: int, cluster: int) -> None:
    work.ends[end, CLUSTER] = cluster
    work.ends[end, NEXT_END] = work.clusters[cluster, FIRST_END]
    work.clusters[cluster, FIRST_END] = end


@inlined
def _join(work: Any, pair: int, node: int) -> None:
    """The smaller cluster's pairs move to the larger, so that no pair moves more than log V times."""
    tree = work.tree
    kept, gone = _larger_first(work, pair)
    left = work.clusters[kept, NODE]
    right = work.clusters[gone, NODE]
    tree[node, PARENT] = NONE
    tree[left, PARENT] = node
    tree[right, PARENT] = node
    tree[node, VOLUME] = tree[left, VOLUME] + tree[right, VOLUME]
    tree[node, INSIDE] = work.pairs[pair, EDGES]
    work.clusters[kept, NODE] = node
    following = work.clusters[gone, FIRST_END]
    while following != NONE:
        end = following
        following = work.ends[following, NEXT_END]
        moved = end // 2
        other = work.ends[end ^ 1, CLUSTER]
        if not work.pairs[moved, EDGES]:
            continue
        _unfile(work, moved)
        forget(work.by_clusters, moved)
        if other == kept:
            work.pairs[moved, EDGES] = 0
            continue
        twin = find(work.by_clusters, _both(kept, other))
        if twin == NONE:
            _attach(work, end, kept)
            enter(work.by_clusters, _both(kept, other), moved)
        else:
            _unfile(work, twin)
            work.pairs[twin, EDGES] += work.pairs[moved, EDGES]
            work.pairs[moved, EDGES] = 0
            moved = twin
        _file(work, moved)


@inner
def merge(room: Any, starts: Any, others: Any, first: int, count: int) -> int:
    """Fill `room.tree` for the graph of `count` nodes from `first`, and return the number of tree nodes."""
    edges = (starts[first + count] - starts[first]) // 2
    tables = emptied(room.by_clusters, edges), emptied(room.by_bucket, edges)
    work = Work(room.tree, room.clusters, room.ends, room.pairs, room.whole, room.buckets, room.queue, *tables)
    work.whole[TOP] = NONE
    work.whole[TOTAL] = 2 * edges
    pair = 0
    for leaf in range(count):
        work.tree[leaf, PARENT] = NONE
        work.tree[leaf, VOLUME] = starts[first + leaf + 1] - starts[first + leaf]
        work.clusters[leaf, NODE] = leaf
        work.clusters[leaf, FIRST_END] = NONE
        for place in range(starts[first + leaf], starts[first + leaf + 1]):
            other = others[place] - first
            if other < leaf:
                _attach(work, 2 * pair, leaf)
                _attach(work, 2 * pair + 1, other)
                work.pairs[pair, EDGES] = 1
                enter(work.by_clusters, _both(leaf, other), pair)
                _file(work, pair)
                pair += 1
    nodes = count
    while work.whole[TOP] != NONE and 2 * count - nodes > 2:
        pair = work.whole[TOP]
        left = work.ends[2 * pair, CLUSTER]
        right = work.ends[2 * pair + 1, CLUSTER]
        if work.queue.keys[pair, 1] == _both(work.clusters[left, NODE], work.clusters[right, NODE]):
            _join(work, pair, nodes)
            nodes += 1
        else:
            _unfile(work, pair)
            _file(work, pair)
    return nodes
