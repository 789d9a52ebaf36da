import math

import networkx as nx
import numpy as np
import pytest

import graphken as gk
from benchmarks.peers.plain_trees import neighbour_lists, plain_tree

TRIANGLES = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)])


def entropy_by_definition(neighbours, groups):
    paths = [(*own, leaf) for leaf, own in enumerate(map(tuple, groups))]
    total, entropy = sum(map(len, neighbours)), 0.0

    def volume(prefix):
        return sum(len(neighbours[leaf]) for leaf, path in enumerate(paths) if path[: len(prefix)] == prefix)

    for prefix in {path[:depth] for path in paths for depth in range(1, len(path) + 1)}:
        inside = {leaf for leaf, path in enumerate(paths) if path[: len(prefix)] == prefix}
        if cut := sum(other not in inside for leaf in inside for other in neighbours[leaf]):
            entropy += cut / total * math.log2(volume(prefix[:-1]) / volume(prefix))
    return entropy


def varied_graphs():
    rng = np.random.default_rng(0)
    graphs = [nx.Graph(), nx.empty_graph(1), nx.empty_graph(4), nx.path_graph(2), nx.star_graph(20)]
    graphs += [nx.complete_graph(7), nx.windmill_graph(8, 3), nx.disjoint_union(TRIANGLES, nx.path_graph(9))]
    for seed in range(40):
        size = int(rng.integers(4, 50))
        graphs += [
            nx.gnm_random_graph(size, int(size * rng.uniform(0.5, 4)), seed),
            nx.barabasi_albert_graph(size, 2, seed),
        ]
    return gk.read_graphs([nx.from_dict_of_lists(nx.to_dict_of_lists(graph)) for graph in graphs]).packed


def test_two_triangles_joined_by_an_edge():
    trees = gk.coding_trees([TRIANGLES], height=2)
    assert trees.of(0).ravel().tolist() == [0, 0, 0, 1, 1, 1]
    assert trees.entropy == pytest.approx([1.6995], abs=5e-5)
    steps = plain_tree(neighbour_lists(gk.read_graphs([TRIANGLES]).packed)[0], 2).changes
    assert steps == pytest.approx([-0.2582, -0.2857, -0.2582, -0.2857, 0.1153, 0.1153], abs=5e-5)


@pytest.mark.parametrize("height", [2, 3, 5])
def test_trees_equal_the_plain_algorithm_and_their_entropy_its_definition(height):
    graphs = varied_graphs()
    trees = gk.coding_trees(graphs, height)
    for place, neighbours in enumerate(neighbour_lists(graphs)):
        plain = plain_tree(neighbours, height)
        assert trees.of(place).tolist() == plain.groups(height)
        assert trees.entropy[place] == pytest.approx(entropy_by_definition(neighbours, trees.of(place)), abs=1e-9)
        flat = entropy_by_definition(neighbours, [()] * len(neighbours))
        assert trees.entropy[place] == pytest.approx(flat + sum(plain.changes), abs=1e-9)


def test_a_large_star_gets_a_tree_of_nested_groups():
    """The plain algorithm would make five billion heap entries here."""
    groups = gk.coding_trees([nx.star_graph(100_000)], 3).groups
    assert len(np.unique(groups, axis=0)) == len(np.unique(groups[:, 1])) > len(np.unique(groups[:, 0])) > 1


def test_height_is_checked():
    with pytest.raises(gk.InputError, match="height must be"):
        gk.coding_trees([TRIANGLES], 1)
