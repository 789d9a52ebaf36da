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

PARENT, VOLUME, INSIDE = 0, 1, 2  # of a tree node; INSIDE counts the edges between different children
NODE, FIRST_END = 0, 1  # of a cluster: its tree node, and the start of its list of ends
CLUSTER, NEXT_END = 0, 1  # of an end; pair p has the ends 2p and 2p + 1
EDGES, OWNER, BUCKET = 0, 1, 2  # of a pair; one with no edges is gone
TOP, TOTAL = 0, 1  # of the whole: the queue's root, and V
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
    first, second = work.ends[2 * pair, CLUSTER], work.ends[2 * pair + 1, CLUSTER]
    larger = work.tree[work.clusters[first, NODE], VOLUME] >= work.tree[work.clusters[second, NODE], VOLUME]
    return (first, second) if larger else (second, first)


@inlined
def _file(work: Any, pair: int) -> None:
    owner, other = _larger_first(work, pair)
    work.pairs[pair, OWNER], work.pairs[pair, BUCKET] = owner, work.pairs[pair, EDGES] * SHIFT + owner
    first, node = find(work.by_bucket, work.pairs[pair, BUCKET]), work.clusters[other, NODE]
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
    work.ends[end, CLUSTER], work.ends[end, NEXT_END] = cluster, work.clusters[cluster, FIRST_END]
    work.clusters[cluster, FIRST_END] = end


@inlined
def _join(work: Any, pair: int, node: int) -> None:
    """The smaller cluster's pairs move to the larger, so that no pair moves more than log V times."""
    tree, (kept, gone) = work.tree, _larger_first(work, pair)
    left, right = work.clusters[kept, NODE], work.clusters[gone, NODE]
    tree[node, PARENT], tree[left, PARENT], tree[right, PARENT] = NONE, node, node
    tree[node, VOLUME], tree[node, INSIDE] = tree[left, VOLUME] + tree[right, VOLUME], work.pairs[pair, EDGES]
    work.clusters[kept, NODE], following = node, work.clusters[gone, FIRST_END]
    while following != NONE:
        end, following = following, work.ends[following, NEXT_END]
        moved, other = end // 2, work.ends[end ^ 1, CLUSTER]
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
            work.pairs[moved, EDGES], moved = 0, twin
        _file(work, moved)


@inner
def merge(room: Any, starts: Any, others: Any, first: int, count: int) -> int:
    """Fill `room.tree` for the graph of `count` nodes from `first`, and return the number of tree nodes."""
    edges = (starts[first + count] - starts[first]) // 2
    tables = emptied(room.by_clusters, edges), emptied(room.by_bucket, edges)
    work = Work(room.tree, room.clusters, room.ends, room.pairs, room.whole, room.buckets, room.queue, *tables)
    work.whole[TOP], work.whole[TOTAL], pair = NONE, 2 * edges, 0
    for leaf in range(count):
        work.tree[leaf, PARENT], work.tree[leaf, VOLUME] = NONE, starts[first + leaf + 1] - starts[first + leaf]
        work.clusters[leaf, NODE], work.clusters[leaf, FIRST_END] = leaf, NONE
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
        left, right = work.ends[2 * pair, CLUSTER], work.ends[2 * pair + 1, CLUSTER]
        if work.queue.keys[pair, 1] == _both(work.clusters[left, NODE], work.clusters[right, NODE]):
            _join(work, pair, nodes)
            nodes += 1
        else:
            _unfile(work, pair)
            _file(work, pair)
    return nodes
