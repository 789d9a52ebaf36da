"""The estimator that screens new graphs against familiar ones, with or without a model trained on them."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from graphken.calibrate.flags import Promise
from graphken.core.method import Method, State
from graphken.core.packed import PackedGraphs
from graphken.errors import InputError
from graphken.estimators.estimator import Estimator
from graphken.estimators.guard_result import Screened, result_of
from graphken.features.graphs.subtrees import among
from graphken.methods.screen import METHODS, SUPERVISED, inputs
from graphken.methods.screen.auto import Auto
from graphken.methods.screen.detector import Detector
from graphken.methods.screen.inputs import Given
from graphken.results.result import Result
from graphken.version import __version__

FEWEST_KNOWN = 5
MOST_CALIBRATION = 20_000
HELD_OUT = 0.2  # of the known graphs, when we train an encoder on the rest


class Guard(Estimator):
    """Flag the new graphs that are unlike the known ones, at a chosen error rate.

    `model` is a trained PyG model of whole graphs, which is left as it is. `from_smiles` makes its `Data` from a
    SMILES, `call(model, batch)` runs it if its arguments are unusual, and `node_module` and `graph_module` name the
    modules that give its embeddings if they are not found. With `one_by_one`, a graph's result does not depend on
    the other new graphs. The rest is as for `GraphClassifier`.
    """

    job, methods, not_saved = "screen", METHODS, ("threads", "model", "from_smiles", "call")

    def __init__(
        self,
        model: Any = None,
        method: str | Method = "auto",
        *,
        one_by_one: bool = False,
        false_flags: float | None = None,
        fdr: float | None = None,
        method_options: Mapping[str, Any] | None = None,
        from_smiles: Callable[[str], Any] | None = None,
        call: Callable[[Any, Any], Any] | None = None,
        node_module: str | None = None,
        graph_module: str | None = None,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.model = model
        self.method = method
        self.one_by_one = one_by_one
        self.false_flags = false_flags
        self.fdr = fdr
        self.method_options = method_options
        self.from_smiles = from_smiles
        self.call = call
        self.node_module = node_module
        self.graph_module = graph_module
        self.seed = seed
        self.device = device
        self.threads = threads

    def fit(self, known: Any, calibration: Any = None) -> Self:
        """`known` is anything that `read_graphs` takes or gives, or a matrix of embeddings.

        `calibration` holds further familiar graphs that the model was not trained on.
        """
        self.method_, rng = self._checked_method(), np.random.default_rng(self.seed)
        with self._working():
            first = self._given(known, None if self.needs_labels() else False)
            if len(first.items) < FEWEST_KNOWN:
                raise InputError(
                    f"There are {len(first.items)} known graphs. It takes {FEWEST_KNOWN} to rank, and 19 to flag at 5%."
                )
            layout = inputs.layout_of(first.items)
            second = None if calibration is None else inputs.matched(self._given(calibration), layout)
            if second is not None:
                second.listing.check_salts(first.listing.salts_kept)
            familiar = np.concatenate([part.signatures(bool(second)) for part in (first, second) if part])
            state = {
                "layout": layout,
                "ids": _ids(first),
                "salts_kept": first.listing.salts_kept,
                "signatures": np.unique(familiar),
                "notes": [f"Known {first.listing.noun}s: {note}" for note in first.listing.notes()]
                + _overlap_notes(familiar, len(first.items)),
                "model": self._fit_probe(first),
            }
            self._use(state | self._fit_detectors(first, second, familiar, rng))
        return self

    def _predict(self, state: State, data: Any) -> Result:
        """A row for each new graph. They must have the features that the known ones had."""
        rng = None if self.one_by_one else np.random.default_rng(self.seed)
        self._checked_method()
        with self._working():
            given, weights = inputs.matched(self._given(data), state["layout"]), None
            given.listing.check_salts(state["salts_kept"])
            calibration, compared = self._own.compare(given.items, None if state["flags_from"] == "method" else rng)
            scores = {"own": (calibration, compared.score)}
            if "method" in state:
                scores["method"] = self._detector.screen(items := self._method_data(given), rng)
                if hasattr(self.method_, "edge_weights"):
                    weights = self.method_.edge_weights(state["method"]["fit"], self._detector.prepared(items))
            facts = {
                "graphken": __version__,
                "job": self.job,
                **self._method_facts(),
                "one_by_one": bool(self.one_by_one),
            }
            promise = Promise.of(self.false_flags, self.fdr)
            return result_of(state, self._own, given, Screened(scores, compared, weights), promise, facts)

    def needs_labels(self) -> bool:
        """Whether it trains an encoder on the known graphs' labels."""
        return self.model is None and getattr(self._checked_method(), "encoder", None) in SUPERVISED

    def _checked_method(self) -> Any:
        if self.one_by_one and self.fdr is not None:
            raise InputError(
                "--fdr is a promise about a whole batch, so it cannot go with --one-by-one. Use --false-flags."
            )
        return super()._checked_method()

    def _given(self, data: Any, labels: Any = False) -> Given:
        return inputs.given(data, labels, self.model is not None, self.from_smiles)

    def _fit_probe(self, known: Given) -> State | None:
        if known.for_model is None:
            return None
        from graphken.methods.screen.probe import Probe, digest

        self._probe = Probe(self.model, self.call)
        self._probe.locate(known.for_model, self.node_module, self.graph_module)
        if hasattr(self.method_, "edge_weights"):
            self._probe.check_edges_count(known.for_model)
        return {"weights": digest(self.model), "taps": self._probe.taps}

    def _fit_detectors(
        self, known: Given, extra: Given | None, signatures: np.ndarray, rng: np.random.Generator
    ) -> State:
        """The default on our own features finds the nearest known graphs, and flags if nothing else can.

        A second detector runs any other method, or the user's model. `signatures` follow `known` and then `extra`.
        """
        count, is_auto = len(known.items), isinstance(self.method_, Auto)
        # Repeats calibrate once: each would vouch for the others, and new graphs have no such help.
        _, firsts, places, counts = np.unique(signatures, return_index=True, return_inverse=True, return_counts=True)
        firsts, counts = np.sort(firsts), counts[places][count if extra else 0 :]
        # The default leaves each known graph out of its own score, so they can all calibrate it.
        rows = firsts[firsts >= count] - count if extra else np.sort(rng.permutation(firsts)[:MOST_CALIBRATION])
        own = Detector.fit(self._auto(), known.items, None, (extra or known).taken(rows).items, rng)
        ids = np.array([f"calibration {id}" for id in _ids(extra)] if extra else _ids(known), object)[rows].tolist()
        ours = known.for_model is None and isinstance(known.items, PackedGraphs)  # no model that may have seen them
        state = {
            "own": own | {"ids": ids, "counts": counts[rows]},
            "flags_from": "own" if extra or ours or known.for_model else None,
        }
        if is_auto and known.for_model is None:
            return state
        training, labels = self._method_data(known), known.listing.labels.of(known.listing.readable)
        if extra:
            calibration = self._method_data(extra.taken(rows))
        elif ours:
            rows = rng.permutation(firsts)[: min(max(int(HELD_OUT * len(firsts)), 19), len(firsts) // 2)]
            kept = np.flatnonzero(~among(signatures, signatures[rows]))
            training, labels = training.take(kept), labels.of(kept)
            calibration = known.taken(rows).items if len(rows) else None
        else:
            calibration = training[rows] if is_auto else None
        state["method"] = Detector.fit(self.method_, training, labels, calibration, rng) | {"counts": counts[rows]}
        return state | {"flags_from": "method"} if extra or ours else state

    def _auto(self) -> Auto:
        return self.method_ if isinstance(self.method_, Auto) else Auto()

    def _method_data(self, given: Given) -> Any:
        if given.for_model is None:
            return given.items
        from graphken.methods.screen.encoders import embeddings
        from graphken.methods.screen.probe import ModelEncoded

        encoded = ModelEncoded(self._probe, given.for_model)
        return embeddings(encoded, np.arange(len(encoded))) if isinstance(self.method_, Auto) else encoded

    def _use(self, state: State) -> None:
        self.state_, self._own = state, Detector(self._auto(), state["own"])
        self._detector = Detector(self.method_, state.get("method", {}))

    def _restore(self, state: State) -> None:
        self.method_ = self._checked_method()
        if (state["model"] is None) != (self.model is None):
            fix = "Pass it again: load(path, model=...)" if state["model"] else "Load it without model="
            raise InputError(f"This guard was fitted {'with a' if state['model'] else 'without a'} model. {fix}.")
        if state["model"]:
            from graphken.methods.screen.probe import Probe, digest

            with self._working():
                self._probe = Probe(self.model, self.call, state["model"]["taps"])
            if digest(self.model) != state["model"]["weights"]:
                raise InputError(
                    "The model's weights differ from those that the guard was fitted on. Load those, or fit again."
                )
        self._use(state)


def _overlap_notes(signatures: np.ndarray, known: int) -> list[str]:
    seen = among(signatures[known:], signatures[:known])
    if len(seen) and seen.all():
        raise InputError(
            "Every calibration graph is also a known one, so they cannot show what new graphs score. "
            "Keep the two apart, as in fit(graphs[100:], calibration=graphs[:100])."
        )
    return [f"{seen.sum():,} calibration graphs are also known ones, and do not calibrate."] * bool(seen.any())


def _ids(given: Given) -> list[Any]:
    """As JSON can hold them."""
    ids = given.listing.ids[given.listing.readable].tolist()
    return [id if isinstance(id, str | int | float) else str(id) for id in ids]
