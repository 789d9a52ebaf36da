"""The geometry of the page's pictures. The template turns it into SVG."""

from typing import Any

import numpy as np

from graphken.results.explain.subject import Sketch

UNIT, MARGIN = 20, 14  # of a drawing, for an edge and around it
WIDTH, HEIGHT = 150, 100
BINS = 40


def drawing(sketch: Sketch, colours: list[str] | None, weights: dict[tuple[int, int], float]) -> dict[str, Any]:
    places = (sketch.places - (sketch.places.min(0) + sketch.places.max(0)) / 2) * [UNIT, -UNIT]
    size = np.maximum(np.ptp(places, axis=0) + 2 * MARGIN, [WIDTH, HEIGHT])
    places += size / 2
    first, second = places[sketch.ends[:, 0]], places[sketch.ends[:, 1]]
    along = (second - first) / np.linalg.norm(second - first, axis=1, keepdims=True).clip(1e-6)
    has_text = np.array([bool(text) for text in sketch.texts])[sketch.ends]
    first, second = first + 6 * along * has_text[:, :1], second - 6 * along * has_text[:, 1:]
    lines, aside = np.hstack([first, second]), np.tile(along[:, ::-1] * [1, -1], 2)
    orders = np.full(len(lines), 2) if sketch.orders is None else sketch.orders
    double, triple, aromatic = orders == 4, orders == 6, orders == 3
    solid = [
        lines[~double],
        *((lines + side * 1.7 * aside)[double] for side in (1, -1)),
        *((lines + side * 3 * aside)[triple] for side in (1, -1)),
    ]
    # An aromatic bond's dashes go on the side where its ring lies.
    pull = np.zeros_like(places)
    np.add.at(pull, sketch.ends[aromatic], np.stack([along, -along], 1)[aromatic])
    inward = np.sign((pull[sketch.ends].sum(1) * aside[:, :2]).sum(1) + 1e-6)[:, None]
    pairs = [] if sketch.nodes is None or not weights else map(tuple, sketch.nodes[sketch.ends].tolist())
    return {
        "size": size.round().astype(int).tolist(),
        "solid": _path(np.vstack(solid)),
        "dashed": _path((lines + 3.4 * inward * aside + 3 * np.hstack([along, -along]))[aromatic]),
        "amplified": [
            (_path(line[None]), round(min(1, 2 * (weights.get(pair, 1) - 1)), 2))
            for pair, line in zip(pairs, lines, strict=False)
            if weights.get(pair, 1) > 1
        ],
        "texts": [
            (x, y, text) for (x, y), text in zip(places.round().astype(int).tolist(), sketch.texts, strict=True) if text
        ],
        "dots": []
        if sketch.orders is not None
        else list(zip(places.round().astype(int).tolist(), colours or ["currentColor"] * len(places), strict=True)),
        "centred": sketch.items is not None,
        "left_out": sketch.left_out,
    }


def _path(lines: np.ndarray) -> str:
    return "".join(f"M{a:.1f} {b:.1f}L{c:.1f} {d:.1f}" for a, b, c, d in lines.tolist())


def histograms(scores: dict[str, np.ndarray]) -> dict[str, Any]:
    """One row of bars for each kind of item, on a shared axis. The end bars also hold what lies beyond them."""
    scores = {name: values for name, values in scores.items() if len(values)}
    low, high = np.array([np.quantile(values, [0.005, 0.995]) for values in scores.values()]).T
    span, rows = (float(low.min()), float(max(high.max(), low.min() + 1e-3))), []
    for name, values in scores.items():
        counts, edges = np.histogram(values.clip(*span).astype(float), BINS, span)
        bars = [
            (count / counts.max(), f"{count:,} {name}, score {edge:.2f} to {edge + edges[1] - edges[0]:.2f}")
            for count, edge in zip(counts.tolist(), edges, strict=False)
        ]
        rows.append({"name": name, "count": len(values), "bars": bars})
    return {"rows": rows, "low": span[0], "high": span[1]}
