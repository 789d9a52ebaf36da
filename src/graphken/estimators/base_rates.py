"""The shares of the classes that the user states, and probabilities that follow them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from graphken.calibrate.folds import Folds
from graphken.errors import InputError, listing
from graphken.estimators.carried_labels import class_key

SUM_TOLERANCE = 0.02  # so that three shares of 0.33 pass for the whole
FEWEST_TO_MATCH = 100  # unlabelled items; a smaller batch need not hold the classes in their usual shares
MOST_MATCHED = 200_000  # items, which fix a mean closely enough
SMALLEST_PROBABILITY = 1e-12  # A probability of 0 could not be rescaled.


class Rescaled(NamedTuple):
    probabilities: np.ndarray
    matched_on: Literal["unlabelled", "labels"]


def checked_shares(stated: Any) -> dict[str, float]:
    """The parameter `base_rates`, with its classes as text."""
    if stated is None:
        return {}
    if not isinstance(stated, Mapping):
        raise InputError(f"base_rates must map classes to shares, such as {{'fraud': 0.03}}, not {stated!r}.")
    for name, share in stated.items():
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise InputError(f"The base rate of {name!r} must lie between 0 and 1, such as 0.03 for 3%, not {share!r}.")
    if len(set(map(class_key, stated))) < len(stated):
        raise InputError(f"--base-rate names a class twice, among {listing(stated)}.")
    return {str(name): float(share) for name, share in stated.items()}


@dataclass(frozen=True, eq=False)
class BaseRates:
    """Each class with a stated share is a part of its own. Any other classes form one last part together."""

    by_class: dict[str, float]  # as they are followed
    part_of_class: np.ndarray
    shares: np.ndarray  # of the parts; they sum to 1

    @classmethod
    def of(cls, stated: Any, classes: list[Any], former_classes: Sequence[Any] = ()) -> Self | None:
        """One of the `former_classes` that is no longer among the `classes` passes its share on to all the others."""
        shares = checked_shares(stated)
        code_of_key = {class_key(name): code for code, name in enumerate(classes)}
        possible_keys = {*code_of_key, *map(class_key, former_classes)}
        if strangers := [name for name in shares if class_key(name) not in possible_keys]:
            raise InputError(f"--base-rate names {listing(strangers)}, but the classes are {listing(classes)}.")
        by_code = {
            code_of_key[class_key(name)]: share for name, share in shares.items() if class_key(name) in code_of_key
        }
        if not by_code:
            return None
        if len(classes) == 1 and len(former_classes) <= 1:
            raise InputError(
                f"--base-rate gives a class's share of the known items, and {classes[0]!r} is the only class. "
                "Leave it out."
            )

        total = sum(shares.values())
        others = [name for code, name in enumerate(classes) if code not in by_code]
        if others and total > 1 - 1e-9:
            raise InputError(f"The base rates add up to {total:g}, which leaves nothing for {listing(others)}.")
        a_class_has_left = len(possible_keys) > len(code_of_key)
        if not others and not a_class_has_left and abs(total - 1) > SUM_TOLERANCE:
            raise InputError(f"Every class has a base rate, so they must add up to 1, not {total:g}.")

        part_shares = np.array([*by_code.values(), 1 - total] if others else [*by_code.values()])
        part_shares /= part_shares.sum()
        part_of_class = np.full(len(classes), len(by_code))
        part_of_class[list(by_code)] = np.arange(len(by_code))
        by_class = {str(classes[code]): round(float(part_shares[part]), 6) for part, code in enumerate(by_code)}
        return cls(by_class, part_of_class, part_shares)

    def rescaled(
        self, probabilities: np.ndarray, is_unlabelled: np.ndarray, pool: np.ndarray, folds: Folds
    ) -> Rescaled:
        """By Bayes' rule a new prior multiplies each class's probabilities by one factor.

        The factors are those under which the rows of the `pool` average the shares. Labelled items were not drawn at
        the base rates, so they keep their probabilities, which still show a wrong label.
        """
        matched_on: Literal["unlabelled", "labels"]
        if len(pool) >= FEWEST_TO_MATCH:
            matched_on = "unlabelled"
            rows = pool[:: 1 + len(pool) // MOST_MATCHED]
            weights = np.ones(len(rows))
        else:  # The labels stand in for a pool, once they are weighted to the shares.
            matched_on = "labels"
            rows = folds.rows
            parts = self.part_of_class[folds.classes]
            weights = self.shares[parts] / np.bincount(parts)[parts]

        in_part = np.eye(len(self.shares))[self.part_of_class]
        floored = probabilities.clip(min=SMALLEST_PROBABILITY)
        factors = _factors(floored[rows] @ in_part, weights / weights.sum(), self.shares)
        floored *= factors[self.part_of_class]
        floored /= floored.sum(axis=1, keepdims=True)
        return Rescaled(np.where(is_unlabelled[:, None], floored, probabilities), matched_on)


def _factors(probabilities: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The gap between the rescaled means and the shares is the gradient of a convex loss in the factors' logs."""
    from scipy.optimize import minimize  # It is slow to import, and most runs state no base rate.

    def loss_and_gradient(logs: np.ndarray) -> tuple[float, np.ndarray]:
        factors = np.exp(logs)
        totals = probabilities @ factors
        means = factors * ((weights / totals) @ probabilities)
        return weights @ np.log(totals) - shares @ logs, means - shares

    limit = -np.log(SMALLEST_PROBABILITY)
    bounds = [(-limit, limit)] * len(shares)
    tolerances = {"ftol": 0, "gtol": 1e-8}
    best = minimize(loss_and_gradient, np.zeros(len(shares)), jac=True, bounds=bounds, options=tolerances)
    return np.exp(best.x)


def shares_among(stated: Any, kept: list[Any], classes: list[Any]) -> dict[str, float] | None:
    """The parameter `base_rates` for a model that knows only the `kept` ones of the `classes`."""
    base_rates = BaseRates.of(stated, kept, classes)
    if base_rates is None or len(kept) == 1:
        return None
    return {name: float(base_rates.shares[part]) for part, name in enumerate(base_rates.by_class)}
