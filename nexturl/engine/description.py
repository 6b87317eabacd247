"""A batch of page views with their candidates, as the network and the other methods take it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from nexturl.engine.features import CANDIDATE, CONTEXT, FIELDS
from nexturl.engine.kernels import Array, inner
from nexturl.engine.sources import FAMILIES, Family

CANDIDATES = 40
LSTM_WINDOW = 7
_LENGTH_BITS = 12


class Description(NamedTuple):
    """One row for each view. Its candidates are in order of the fixed blend's score."""

    records: Array
    """The view's number in its batch."""
    candidates: Array
    context: Array
    history: Array
    """The categories of the session's last views, padded in front."""
    categories: Array
    pages: Array
    """Each candidate's index in the vocabulary or, below 0, where its URL lies in the batch's text."""
    ids: Array
    clusters: Array
    current: Array
    """The viewed page's index in the vocabulary, or ABSENT."""

    @classmethod
    def blank(cls, views: int) -> "Description":
        return cls(
            np.zeros(views, np.int64),
            np.zeros((views, CANDIDATES), CANDIDATE),
            np.zeros(views, CONTEXT),
            np.zeros((views, LSTM_WINDOW), np.int64),
            np.zeros((views, CANDIDATES), np.int64),
            np.zeros((views, CANDIDATES), np.int64),
            np.zeros((views, CANDIDATES), np.int64),
            np.zeros(views, np.int64),
            np.zeros(views, np.int64),
        )

    def rows(self, chosen: slice | Array) -> "Description":
        return Description(*(column[chosen] for column in self))

    def inputs(self) -> dict[str, Array]:
        """What the ONNX graph takes, by name."""
        views = len(self.records)
        return {
            "candidates": self.candidates.view(np.float32).reshape(
                views, CANDIDATES, CANDIDATE.itemsize // 4
            ),
            "context": self.context.view(np.float32).reshape(views, CONTEXT.itemsize // 4),
            "history": self.history,
            "categories": self.categories,
        }

    def without(self, families: Collection[Family]) -> "Description":
        """The same candidates, with nothing said of them by these families."""
        if not families:
            return self
        blind = Description(*(column.copy() for column in self))
        for family in families:
            sources = list(FAMILIES.get(family, ()))
            blind.candidates["counts"][..., sources] = blind.candidates["shares"][..., sources] = 0
            blind.context["totals"][..., sources] = 0
            for field in FIELDS.get(family, ()):
                blind.candidates[field] = 0
        if Family.LSTM in families:
            blind.history[:] = blind.categories[:] = 0
        return blind


@inner
def page_in_text(start: int, length: int) -> int:
    return ~(start << _LENGTH_BITS | length)


def span_in_text(pages: Array) -> tuple[Array, Array]:
    return ~pages >> _LENGTH_BITS, ~pages & (1 << _LENGTH_BITS) - 1
