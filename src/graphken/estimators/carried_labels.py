"""A model's labels, carried over to new data that may have lost some and may bring its own."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphken.core.labels import Labels
from graphken.errors import listing
from graphken.io.labels import LONGEST_CODE


@dataclass(frozen=True, eq=False)
class CarriedLabels:
    labels: Labels  # of the new data's items: the data's own, and the model's wherever it has none
    added: int
    changed: int
    departed: int  # the model's labels whose items are not in the data
    lost_classes: list[Any]  # the model's classes that no item has any longer

    @classmethod
    def of(cls, stored: Labels, rows: np.ndarray, brought: Labels) -> Self:
        """`rows` says where each `stored` label's item is in the data, or has -1. The data has `brought` its own."""
        classes, brought_codes = _on_common_classes(stored.classes, brought)
        is_present = rows >= 0
        stored_codes = np.full(len(brought_codes), -1)
        stored_codes[rows[is_present]] = stored.codes[is_present]
        suggested = brought.suggested.copy()
        suggested[rows[is_present]] |= stored.suggested[is_present]

        is_brought = brought_codes >= 0
        is_stored = stored_codes >= 0
        codes = np.where(is_brought, brought_codes, stored_codes)
        counts = np.bincount(codes[codes >= 0], minlength=len(classes))
        return cls(
            labels=Labels(classes, codes, suggested, brought.notes).of(np.arange(len(codes))),
            added=int(np.sum(is_brought & ~is_stored)),
            changed=int(np.sum(is_stored & (codes != stored_codes))),
            departed=int(np.sum(~is_present)),
            lost_classes=[name for code, name in enumerate(stored.classes) if not counts[code]],
        )

    def notes_after_fitting_again(self) -> list[str]:
        notes = self._notes_on_departures()
        if self.lost_classes:
            notes.append(f"No label of {listing(self.lost_classes)} is left, so such items now count as unknown.")
        if self.added:
            notes.append(f"This run also learned from {_labels(self.added)} that the model did not have.")
        if self.changed:
            notes.append(f"The data changes {_labels(self.changed)} of the model's, and this run followed the data.")
        return notes

    def notes_with_the_old_fits(self) -> list[str]:
        notes = self._notes_on_departures()
        if self.lost_classes:
            notes.append(f"No label of {listing(self.lost_classes)} is left, though the model still predicts it.")
        if self.added:
            notes.append(f"The data adds {_labels(self.added)} that the model has not learned from. Fit it again.")
        if self.changed:
            notes.append(
                f"The data changes {_labels(self.changed)} of the model's, but it still follows its own. Fit it again."
            )
        return notes

    def _notes_on_departures(self) -> list[str]:
        if not self.departed:
            return []
        return [f"The graph lacks {self.departed:,} of the model's labelled nodes, so this run went on without them."]


def _on_common_classes(stored_classes: list[Any], brought: Labels) -> tuple[list[Any], np.ndarray]:
    """The model's classes followed by the new ones, and the data's labels as places among them."""
    stored_keys = set(map(class_key, stored_classes))
    classes = stored_classes + [name for name in brought.classes if class_key(name) not in stored_keys]
    code_of_key = {class_key(name): code for code, name in enumerate(classes)}
    new_codes = [code_of_key[class_key(name)] for name in brought.classes]
    return classes, np.array([*new_codes, -1])[brought.codes]


def class_key(name: Any) -> str:
    """Equal for two spellings of one class, such as 3 and "3", or "Fraud" and "fraud"."""
    text = str(name)
    return text.casefold() if len(text) > LONGEST_CODE else text


def _labels(count: int) -> str:
    return "1 label" if count == 1 else f"{count:,} labels"
