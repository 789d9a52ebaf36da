"""A priority queue and a hash table over the items 0 to n - 1, in arrays that are allocated once."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import int64

from graphken.kernels.launch import inlined, inner

NONE = -1

# The columns of a heap's links.
CHILD = 0
NEXT = 1
BEFORE = 2

# The columns of a table's entries.
KEY = 0
CHAIN = 1


class Heaps(NamedTuple):
    """Pairing heaps. An item is in at most one, and a heap is known by its root: the item with the least key."""

    links: np.ndarray  # first child, next sibling, and the sibling or parent before
    keys: np.ndarray  # two numbers; the second breaks ties


class Table(NamedTuple):
    heads: np.ndarray  # a power of two long
    entries: np.ndarray  # each item's key, and the next item in its chain


@numba.njit
def new_heaps(items: int) -> Heaps:
    return Heaps(np.empty((items + 1, 3), np.int32), np.empty((items, 2)))


@inlined
def _meld(heaps: Any, first: int, second: int) -> int:
    if first == NONE or second == NONE:
        return max(first, second)
    links, keys = heaps
    # Without branches, which would be mispredicted half the time.
    swap = (keys[second, 0] < keys[first, 0]) | (
        (keys[second, 0] == keys[first, 0]) & (keys[second, 1] < keys[first, 1])
    )
    change = (first ^ second) * swap
    first = first ^ change
    second = second ^ change
    eldest = links[first, CHILD]
    links[first, CHILD] = second
    links[second, NEXT] = eldest
    links[second, BEFORE] = first
    links[eldest, BEFORE] = second  # With no child this writes to the spare last row.
    return first


@inlined
def push(heaps: Any, root: int, item: int, key: float, tie: float) -> int:
    """The new root."""
    heaps.links[item, CHILD] = NONE
    heaps.keys[item, 0] = key
    heaps.keys[item, 1] = tie
    return _meld(heaps, root, item)


@inlined
def remove(heaps: Any, root: int, item: int) -> int:
    """The new root. The item's children are melded in pairs from the left, and then all from the right."""
    links = heaps.links
    child = int64(heaps.links[item, CHILD])
    paired = NONE
    rest = NONE
    while child != NONE:
        partner = int64(links[child, NEXT])
        following = NONE if partner == NONE else int64(links[partner, NEXT])
        winner = _meld(heaps, child, partner)
        links[winner, NEXT] = paired
        paired = winner
        child = following
    while paired != NONE:
        following = int64(links[paired, NEXT])
        rest = _meld(heaps, rest, paired)
        paired = following
    if item == root:
        return rest
    before = links[item, BEFORE]
    after = links[item, NEXT]
    links[before, CHILD if links[before, CHILD] == item else NEXT] = after
    links[after, BEFORE] = before
    return _meld(heaps, root, rest)


@numba.njit
def new_table(items: int) -> Table:
    return Table(np.empty(4 * items + 2, np.int32), np.empty((items, 2), np.int64))


@inner
def emptied(table: Any, items: int) -> Table:
    size = 1
    while size < 2 * items:
        size *= 2
    for slot in range(size):
        table.heads[slot] = NONE
    return Table(table.heads[:size], table.entries)


@inlined
def _slot(table: Any, key: int) -> int:
    return int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & (len(table.heads) - 1)


@inlined
def find(table: Any, key: int) -> int:
    item = int64(table.heads[_slot(table, key)])
    while item != NONE and table.entries[item, KEY] != key:
        item = table.entries[item, CHAIN]
    return item


@inlined
def enter(table: Any, key: int, item: int) -> None:
    slot = _slot(table, key)
    table.entries[item, KEY] = key
    table.entries[item, CHAIN] = table.heads[slot]
    table.heads[slot] = item


@inlined
def forget(table: Any, item: int) -> None:
    entries = table.entries
    slot = _slot(table, table.entries[item, KEY])
    other = int64(table.heads[slot])
    if other == item:
        table.heads[slot] = entries[item, CHAIN]
        return
    while entries[other, CHAIN] != item:
        other = entries[other, CHAIN]
    entries[other, CHAIN] = entries[item, CHAIN]
