"""The sources that propose pages, and the weight that the fixed methods give each."""

from collections.abc import Collection
from enum import IntEnum, StrEnum

import numpy as np

from nexturl.engine.kernels import Array


class Source(IntEnum):
    # What all users asked for...
    AFTER_ONE_PAGE = 0
    AFTER_TWO_PAGES = 1
    AFTER_THREE_PAGES = 2
    AFTER_DIRECTORY = 3
    AFTER_PREVIOUS = 4
    AFTER_PARENT = 5
    TWO_AFTER_PREVIOUS = 6
    TWO_AFTER = 7
    ON_RESUMING = 8
    NEXT_NEW = 9
    BEFORE = 10
    POPULAR = 11
    SITE_AUTOMATON = 12
    # ...what those of this user's cluster did...
    CLUSTER = 13
    CLUSTER_IN_CATEGORY = 14
    # ...and what this user did.
    OWN_AUTOMATON = 15
    OWN_AFTER_ONE_PAGE = 16
    OWN_AFTER_TWO_PAGES = 17
    OWN_BEFORE = 18
    OWN_VISITS = 19
    RECENT = 20
    BACK = 21


class Family(StrEnum):
    """What can be left out of the blend, and what a prediction is explained by."""

    SITE_COUNTS = "site counts"
    SITE_AUTOMATON = "site automaton"
    CLUSTER = "cluster"
    OWN_AUTOMATON = "own automaton"
    OWN_HISTORY = "own history"
    RECENCY = "recency"
    URL_TEXT = "URL text"
    LSTM = "LSTM"


SOURCES = len(Source)
FAMILIES = {
    Family.SITE_COUNTS: range(Source.AFTER_ONE_PAGE, Source.SITE_AUTOMATON),
    Family.SITE_AUTOMATON: range(Source.SITE_AUTOMATON, Source.CLUSTER),
    Family.CLUSTER: range(Source.CLUSTER, Source.OWN_AUTOMATON),
    Family.OWN_AUTOMATON: range(Source.OWN_AUTOMATON, Source.OWN_AFTER_ONE_PAGE),
    Family.OWN_HISTORY: range(Source.OWN_AFTER_ONE_PAGE, Source.RECENT),
    Family.RECENCY: range(Source.RECENT, SOURCES),
}

Blend = dict[Source, tuple[float, float]]
"""Each source's weight, and the total count at which it gets half of that."""

FIXED: Blend = dict.fromkeys(Source, (0.1, 5.0)) | {
    Source.AFTER_ONE_PAGE: (1.0, 5.0),
    Source.AFTER_TWO_PAGES: (1.0, 5.0),
    Source.BACK: (0.5, 1),
    Source.OWN_AFTER_ONE_PAGE: (0.5, 3),
}
SRA: Blend = {
    Source.OWN_AUTOMATON: (1.0, 3.0),
    Source.SITE_AUTOMATON: (1.0, 3.0),
    # On its own an automaton is often silent, so it backs off to what follows the last page.
    Source.AFTER_ONE_PAGE: (0.1, 1.0),
}
UNFORESEEN = 0.5
"""The weight of a page that no source proposes, or of the session's end."""


def weights(blend: Blend, left_out: Collection[Family] = ()) -> Array:
    table = np.array([blend.get(source, (0, 1)) for source in Source], np.float32)
    for family in left_out:
        table[FAMILIES.get(family, []), 0] = 0
    return table
