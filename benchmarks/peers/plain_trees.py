"""MERGE and DROP in plain Python, step by step as they are defined: the tests' oracle and the speed peer."""

import heapq
import math
from collections import Counter


class Tree:
    def __init__(self, neighbours):
        self.neighbours, self.leaves = neighbours, len(neighbours)
        self.volume = [len(others) for others in neighbours]
        self.total = sum(self.volume)
        self.parent, self.inside = [None] * self.leaves, [0] * self.leaves
        self.children = [set() for _ in neighbours]
        self.changes = []  # in the entropy, step by step

    def merge_all(self):
        between = [Counter(others) for others in self.neighbours]

        def entry(a, b):
            return -between[a][b] * math.log2(self.total / (self.volume[a] + self.volume[b])), min(a, b), max(a, b)

        heap = [entry(a, b) for a in range(self.leaves) for b in between[a] if a < b]
        heapq.heapify(heap)
        while heap and 2 * self.leaves - len(self.parent) > 2:
            change, a, b = heapq.heappop(heap)
            if self.parent[a] is not None or self.parent[b] is not None:
                continue
            new = self.parent[a] = self.parent[b] = len(self.parent)
            self.parent.append(None)
            self.children.append({a, b})
            self.volume.append(self.volume[a] + self.volume[b])
            self.inside.append(between[a].pop(b))
            del between[b][a]
            between.append(between[a] + between[b])
            for other, count in between[new].items():
                between[other].pop(a, None)
                between[other].pop(b, None)
                between[other][new] = count
                heapq.heappush(heap, entry(new, other))
            self.changes.append(2 * change / self.total)

    def drop_to(self, height):
        heights, stamps = [0] * len(self.parent), [0] * len(self.parent)

        def entry(node):
            stamps[node] += 1
            above = self.total if self.parent[node] is None else self.volume[self.parent[node]]
            return self.inside[node] * math.log2(above / self.volume[node]), node, stamps[node]

        inner = range(self.leaves, len(self.parent))
        for node in inner:
            heights[node] = 1 + max(heights[child] for child in self.children[node])
        heap = [entry(node) for node in inner]
        heapq.heapify(heap)
        while heap:
            change, node, stamp = heapq.heappop(heap)
            if stamp != stamps[node] or len(self.path(node)) + heights[node] <= height:
                continue
            parent = self.parent[node]
            for child in self.children[node]:
                self.parent[child] = parent
                if child >= self.leaves:
                    heapq.heappush(heap, entry(child))
            if parent is not None:
                self.children[parent].remove(node)
                self.children[parent] |= self.children[node]
                self.inside[parent] += self.inside[node]
                heapq.heappush(heap, entry(parent))
            while parent is not None:
                before, heights[parent] = heights[parent], 1 + max(heights[child] for child in self.children[parent])
                parent = self.parent[parent] if heights[parent] != before else None
            self.changes.append(2 * change / self.total)

    def path(self, node):
        """From a child of the root down to the node."""
        found = [node]
        while self.parent[found[-1]] is not None:
            found.append(self.parent[found[-1]])
        return found[::-1]

    def groups(self, height):
        """For each leaf, its group at each depth, numbered in order of appearance."""
        paths, numbers = [self.path(leaf) for leaf in range(self.leaves)], [{} for _ in range(height - 1)]
        return [
            [seen.setdefault(path[min(depth, len(path) - 1)], len(seen)) for depth, seen in enumerate(numbers)]
            for path in paths
        ]


def plain_tree(neighbours, height):
    tree = Tree(neighbours)
    tree.merge_all()
    tree.drop_to(height)
    return tree


def neighbour_lists(graphs):
    """For each of the packed graphs, each node's neighbours."""
    others = (graphs.adjacency.indices - graphs.starts[graphs.owners].repeat(graphs.degrees)).tolist()
    lists = [
        others[first:last] for first, last in zip(graphs.adjacency.indptr, graphs.adjacency.indptr[1:], strict=False)
    ]
    return [lists[first:last] for first, last in zip(graphs.starts, graphs.starts[1:], strict=False)]
