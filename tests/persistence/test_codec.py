from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import pytest
from scipy import sparse

from graphken.arrays import Matrix, Vector
from graphken.persistence import model_file
from graphken.persistence.codec import StateError, from_tree, to_tree

Part = TypeVar("Part")


@dataclass(frozen=True)
class Scale:
    factor: Vector


@dataclass(frozen=True)
class Turn:
    axes: Matrix
    side: Literal["left", "right"] = "left"


@dataclass(frozen=True)
class Whole(Generic[Part]):
    steps: list[Scale | Turn]
    parts: dict[str, Part]
    ids: list[str | int]
    links: sparse.csr_array | None
    free: Any


def whole():
    steps = [Turn(np.eye(2), "right"), Scale(np.ones(2, np.float32))]
    return Whole(steps, {"a": Scale(np.zeros(1))}, ["é", 7], sparse.eye_array(2, format="csr"), {"x": [1.5, None]})


def test_state_comes_back_from_a_file_with_its_types(tmp_path):
    (tmp_path / "file").write_bytes(model_file.to_bytes(to_tree(whole())))
    back = from_tree(model_file.read(tmp_path / "file"), Whole[Scale])
    assert [type(step) for step in back.steps] == [Turn, Scale]
    assert (back.steps[0].side, back.steps[1].factor.dtype) == ("right", np.float32)
    assert back.parts["a"].factor.tolist() == [0]
    assert (back.ids, back.links.toarray().tolist(), back.free) == (["é", 7], [[1, 0], [0, 1]], {"x": [1.5, None]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree.pop("links"), "state lacks 'links'"),
        (lambda tree: tree["steps"][0].pop("side"), r"steps\[0\] is not of any"),
        (lambda tree: tree.update(more=1), "unexpected field 'more'"),
        (lambda tree: tree["parts"]["a"].update(factor=np.eye(2)), "parts.a.factor is not an array of 1 dim"),
        (lambda tree: tree["parts"]["a"].update(factor=np.arange(2)), "right kind of number"),
        (lambda tree: tree["steps"][0].update(side="up"), "side is not one of"),
        (lambda tree: tree["ids"].append(0.5), r"ids\[2\]"),
        (lambda tree: tree["links"].update(indices=np.array([0, 9], np.int32)), "links is not a sparse matrix"),
    ],
)
def test_a_tree_that_is_not_its_type_is_refused(change, message):
    tree = to_tree(whole())
    change(tree)
    with pytest.raises(StateError, match=message):
        from_tree(tree, Whole[Scale])
