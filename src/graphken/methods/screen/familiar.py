"""Which familiar items calibrate. The error rate rests on this choice.

Repeats calibrate once, since each would vouch for the others and new items have no such help.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from graphken.errors import InputError
from graphken.features.graphs.subtrees import among
from graphken.methods.screen.inputs import Given, ItemId

FEWEST_FOR_USUAL_RATE = 19  # calibration items, whose smallest p-value is then 5%
MOST_LEFT_OUT = 20_000  # known items that calibrate the default, which scores them again for each batch
SPLIT_SHARE = 0.2  # of the distinct known items, when a method is fitted on the rest


class CalibrationItems(NamedTuple):
    """They are distinct."""

    source: Given
    rows: np.ndarray  # in the source
    counts: np.ndarray  # how often each was given
    ids: list[ItemId]

    @property
    def given(self) -> Given:
        return self.source.taken(self.rows)


class Split(NamedTuple):
    """Rows of the known items. No training item is a copy of a calibration item."""

    training: np.ndarray
    calibration: np.ndarray


@dataclass(frozen=True, eq=False)
class Familiar:
    known: Given
    held_out: Given | None  # what the user gave as `calibration`
    known_signatures: np.ndarray
    held_out_signatures: np.ndarray

    @classmethod
    def of(cls, known: Given, held_out: Given | None) -> Self:
        if held_out is None:
            return cls(known, None, known.signatures(model_flags=False), np.zeros(0, np.uint64))
        familiar = cls(known, held_out, known.signatures(model_flags=True), held_out.signatures(model_flags=True))
        if familiar._also_known.all():
            raise InputError(
                "Every calibration graph is also a known one, so they cannot show what new graphs score. "
                "Keep the two apart, as in fit(graphs[100:], calibration=graphs[:100])."
            )
        return familiar

    @property
    def signatures(self) -> np.ndarray:
        return np.union1d(self.known_signatures, self.held_out_signatures)

    def notes(self) -> list[str]:
        listing = self.known.listing
        notes = [f"Known {listing.noun}s: {note}" for note in listing.notes()]
        if overlap := self._also_known.sum():
            notes.append(f"{overlap:,} calibration graphs are also known ones, and do not calibrate.")
        return notes

    def calibration_items(self, rng: np.random.Generator) -> CalibrationItems:
        """The held-out items that are not also known. Without any, the known items.

        Known items can calibrate only the default, which leaves each of them out of its own score.
        """
        if self.held_out is None:
            rows = np.sort(rng.permutation(_first_occurrences(self.known_signatures))[:MOST_LEFT_OUT])
            ids = self.known.ids()
            return CalibrationItems(self.known, rows, _repeats(self.known_signatures)[rows], [ids[row] for row in rows])

        distinct = _first_occurrences(self.held_out_signatures)
        rows = distinct[~self._also_known[distinct]]
        ids = self.held_out.ids()
        names: list[ItemId] = [f"calibration {ids[row]}" for row in rows]
        return CalibrationItems(self.held_out, rows, _repeats(self.held_out_signatures)[rows], names)

    def split(self, rng: np.random.Generator) -> Split:
        """For a method that cannot leave an item out of its own score. At least half the distinct items train."""
        distinct = _first_occurrences(self.known_signatures)
        wanted = max(int(SPLIT_SHARE * len(distinct)), FEWEST_FOR_USUAL_RATE)
        calibration = rng.permutation(distinct)[: min(wanted, len(distinct) // 2)]
        calibrates = among(self.known_signatures, self.known_signatures[calibration])
        return Split(np.flatnonzero(~calibrates), calibration)

    @property
    def _also_known(self) -> np.ndarray:
        return among(self.held_out_signatures, self.known_signatures)


def _first_occurrences(signatures: np.ndarray) -> np.ndarray:
    _, rows = np.unique(signatures, return_index=True)
    return np.sort(rows)


def _repeats(signatures: np.ndarray) -> np.ndarray:
    """How often each item's signature occurs."""
    _, places, counts = np.unique(signatures, return_inverse=True, return_counts=True)
    return counts[places]
