"""Kernel ridge regression onto the classes. It has a closed form, and so do its leave-one-out outputs."""

from collections.abc import Iterator

import numpy as np

from graphken.core.method import State

PENALTIES = np.array([0.05, 0.15, 0.5, 1.5, 5, 15])
USUAL_PENALTY = 2  # its place above
LANDMARKS = 600
SPAN_NOISE = 0.1
SHARPNESS = 1.5


def _kernel(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    exponent = points @ (SHARPNESS * landmarks).T
    exponent -= SHARPNESS
    return np.exp(exponent, out=exponent)


def ridge(
    features: np.ndarray, targets: np.ndarray, penalties: np.ndarray, repeats: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each penalty: the coefficients, and each row's output under the fit to all other rows. Both are centred.

    A row counts as often as `repeats` says.
    """
    own = np.ones((len(targets), 1), np.float32) if repeats is None else repeats[:, None]
    weighted = features if repeats is None else features * np.sqrt(own)
    variances, axes = np.linalg.eigh((weighted.T @ weighted).astype(float))
    rotated = features @ axes.astype(np.float32)
    moments, squares, count, fits = rotated.T @ (own * targets), rotated**2, float(own.sum()), []
    for penalty in penalties:
        shrink = (1 / (variances.clip(0) + penalty)).astype(np.float32)
        coefficients, leverage = (
            moments * shrink[:, None],
            (own * (squares @ shrink + 1 / count)[:, None]).clip(0, 0.999),
        )
        held_out = (rotated @ coefficients - leverage * targets) / (1 - leverage)
        # Leaving a row out moves the mean target against its class. New rows see no such shift, so it is undone.
        fits.append((axes @ coefficients, held_out + targets * own / (count - own)))
    return fits


def _targets(classes: np.ndarray) -> np.ndarray:
    one_hot = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    return one_hot - one_hot.mean(0)


def _misfit(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's squared error after the best common stretch, which calibration supplies later."""
    stretch = max(np.vdot(outputs, targets), 0) / max(np.vdot(outputs, outputs), 1e-12)
    return ((stretch * outputs - targets) ** 2).sum(1)


def explained(points: np.ndarray, classes: np.ndarray) -> float:
    """The share of the labels' variance that a linear fit explains, leaving one out at a time."""
    targets = _targets(classes)
    ((_, outputs),) = ridge(points - points.mean(0), targets, np.ones(1))
    return float(max(0, 1 - _misfit(outputs, targets).sum() / np.vdot(targets, targets)))


def _landmarks(points: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With many labels, a sample of each class spans the kernel."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    turn = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return points[order[np.argsort(turn, kind="stable")[: max(LANDMARKS, 5 * (classes.max() + 1))]]]


def fit(points: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> tuple[State, np.ndarray]:
    """The fit, and its leave-one-out outputs."""
    landmarks = _landmarks(points, classes, rng)
    strengths, axes = np.linalg.eigh(_kernel(landmarks, landmarks).astype(float))
    whitening = (axes / np.sqrt(strengths.clip(1e-3))).astype(np.float32)
    features, targets = _kernel(points, landmarks), _targets(classes)
    centre = features.mean(0)
    fits = ridge((features - centre) @ whitening, targets, PENALTIES)
    misfits = np.array([_misfit(outputs, targets) for _, outputs in fits])
    gains = misfits[USUAL_PENALTY] - misfits
    # With few labels the best penalty is mostly luck, so another must win by a standard error.
    coefficients, outputs = fits[np.argmax(gains.mean(1) - gains.std(1) / np.sqrt(len(classes)))]
    weights = (whitening @ coefficients).astype(np.float32)
    return {"landmarks": landmarks, "weights": weights, "offset": centre @ weights}, outputs


def outputs(state: State, points: np.ndarray) -> np.ndarray:
    """A column per class: above 0 where the class is likelier than among all the labels."""
    return np.vstack([block @ state["weights"] for block in _kernel_blocks(state, points)]) - state["offset"]


def span_of(points: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> State:
    landmarks = _landmarks(points, classes, rng)
    inverse = np.linalg.inv(_kernel(landmarks, landmarks) + SPAN_NOISE * np.eye(len(landmarks)))
    return {"landmarks": landmarks, "inverse": inverse.astype(np.float32)}


def outside_span(state: State, points: np.ndarray) -> np.ndarray:
    """The share of each point that the labelled points cannot account for: a Gaussian process's variance."""
    blocks = _kernel_blocks(state, points)
    return 1 - np.concatenate([np.einsum("ij,ij->i", block @ state["inverse"], block) for block in blocks])


def _kernel_blocks(state: State, points: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, 2**20 // len(state["landmarks"]))  # so that a block of the kernel stays in the cache
    return (_kernel(points[start : start + step], state["landmarks"]) for start in range(0, max(len(points), 1), step))
