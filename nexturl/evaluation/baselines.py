"""What an operator could use instead: popular pages, a Markov chain, and PPM.

All three are prediction by partial matching (Cleary and Witten, 1984), over contexts of up to 0, 1 or 4 pages.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import nlargest

from nexturl.evaluation.scoring import DEPTH
from nexturl.evaluation.sessions import RECENT_PAGES, Sessions
from nexturl.records import PageView

ORDERS = {"popularity": 0, "markov": 1, "ppm": RECENT_PAGES - 1}

MAX_CONTEXTS = 400_000
MAX_SUCCESSORS = 256
MAX_PAGES = 100_000
_ESCAPE_WEIGHT = 3  # per distinct successor: how readily a context gives way to a shorter one


class Baseline:
    """Learns from, and predicts for, a session's last few pages. Full tables forget their rarer half.

    >>> markov = Baseline(order=1)
    >>> for recent in [("/",), ("/", "/news"), ("/shop",), ("/shop",)]:
    ...     markov.learn(recent)
    >>> markov.predict(("/",))
    ['/news', '/shop']
    """

    def __init__(self, order: int) -> None:
        self._order = order
        self._successors: dict[int, dict[str, int]] = {}
        self._views: Counter[str] = Counter()
        self._popular: list[str] = []

    def learn(self, recent: tuple[str, ...]) -> None:
        """Take note of the last of these pages."""
        url = recent[-1]
        self._count_view(url)
        for length in range(1, min(self._order, len(recent) - 1) + 1):
            counts = self._successors.setdefault(hash(recent[-length - 1 : -1]), {})
            _make_room(counts, MAX_SUCCESSORS)
            counts[url] = counts.get(url, 0) + 1
        if len(self._successors) >= MAX_CONTEXTS:
            newest_first = reversed(self._successors.items())
            kept = nlargest(MAX_CONTEXTS // 2, newest_first, key=lambda item: sum(item[1].values()))
            self._successors = dict(kept)

    def predict(self, recent: tuple[str, ...]) -> list[str]:
        """The likeliest next pages, filled up with popular ones. Never the current page."""
        chances: dict[str, float] = {}
        unassigned = 1.0
        for length in range(min(self._order, len(recent)), 0, -1):
            if counts := self._successors.get(hash(recent[-length:])):
                escape = _ESCAPE_WEIGHT * len(counts)
                total = sum(counts.values()) + escape
                for url, count in counts.items():
                    chances[url] = chances.get(url, 0.0) + unassigned * count / total
                unassigned *= escape / total
        ranked = dict.fromkeys([*nlargest(DEPTH + 1, chances, key=chances.__getitem__), *self._popular])
        return [url for url in ranked if url != recent[-1]][:DEPTH]

    def _count_view(self, url: str) -> None:
        _make_room(self._views, MAX_PAGES)
        self._views[url] += 1
        if url not in self._popular:
            self._popular.append(url)
        self._popular = sorted(self._popular, key=self._views.__getitem__, reverse=True)[: DEPTH + 1]


def teach(baseline: Baseline, views: Iterable[PageView]) -> None:
    sessions = Sessions()
    for view in views:
        if session := sessions.enter(view):
            baseline.learn(session.recent)


def replay(baseline: Baseline, views: Iterable[PageView], live: bool) -> Iterator[tuple[PageView, list[str]]]:
    """Predict at each view. A live baseline first learns the view; a frozen one stays as it is."""
    sessions = Sessions()
    for view in views:
        if session := sessions.enter(view):
            if live:
                baseline.learn(session.recent)
            yield view, baseline.predict(session.recent)


def _make_room(counts: dict[str, int], limit: int) -> None:
    if len(counts) >= limit:
        for url in sorted(counts, key=counts.__getitem__)[: limit // 2]:
            del counts[url]
