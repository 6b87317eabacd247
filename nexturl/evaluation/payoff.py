"""Does warming pay? Replays a log through caches warmed by nobody, by nexturl and by popularity."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence

from nexturl.evaluation.payoff_cache import SimulatedCache
from nexturl.evaluation.payoff_verdict import Payoff, Point, judge
from nexturl.hazards import hazard
from nexturl.records import PageView
from nexturl.settings.warmer import PayoffSettings, PolicySettings
from nexturl.warmer.demand import MOST_PAGES, Demand, Offer
from nexturl.warmer.policy import Policy

BUDGETS = (0.02, 0.05, 0.1, 0.25, 0.5)
_POPULAR_COUNTS = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 60, 100, 200)
_ASSUMED_BYTES = 30_000.0  # of a page, in a log with no sizes
_FETCH_S = 1.0
"""The last part of the delay, in which the fetch itself is under way."""

Predicted = tuple[PageView, Sequence[tuple[str, float, int, bool]]]


def replay_payoff(
    train: Iterable[PageView],
    predictions: Iterable[Predicted],
    policy: PolicySettings,
    settings: PayoffSettings,
) -> Payoff:
    """Read each input once. The training views only say which pages are popular, and how large."""
    sizes = _Sizes()
    popular = _most_viewed(train, sizes)
    takes = min(settings.delay, _FETCH_S)

    def new_cache() -> SimulatedCache:
        return SimulatedCache(policy.lifetime, settings.cache_size, sizes.of)

    cold, demand = new_cache(), Demand(policy)
    predicted = [
        _Predicted(new_cache(), demand, budget, takes) for budget in sorted({*BUDGETS, policy.budget})
    ]
    counts = sorted({min(count, len(popular)) for count in _POPULAR_COUNTS} - {0})
    listed = [_Listed(new_cache(), popular[:count], takes) for count in counts]
    views = 0
    for view, candidates in predictions:
        views += 1
        sizes.note(view)
        cold.view(view.url, view.time)
        now = view.time + settings.delay - takes
        offers = demand.observe(view, candidates, now)
        for run in predicted:
            run.step(view, offers, now)
        for rival in listed:
            rival.step(view)
    for run in predicted:
        run.catch_up(math.inf)
    for rival in listed:
        rival.catch_up(math.inf)

    def point(cache: SimulatedCache, budget: float | None = None, pages: int | None = None) -> Point:
        return Point(
            budget=budget,
            pages=pages,
            misses_saved=1 - cache.misses / cold.misses if views else 0.0,
            extra_requests=(cache.misses + cache.fetches) / cold.misses - 1 if views else 0.0,
            extra_bytes=cache.origin_bytes / cold.origin_bytes - 1 if views and sizes.known else None,
            fetches=cache.fetches,
            used=cache.used,
        )

    return judge(
        views,
        cold.misses,
        [point(run.cache, budget=run.budget) for run in predicted],
        [point(rival.cache, pages=count) for rival, count in zip(listed, counts, strict=True)],
        {run.budget: run.peak_rate for run in predicted},
        policy,
    )


class _Predicted:
    """A cache under the warmer's own policy."""

    def __init__(self, cache: SimulatedCache, demand: Demand, budget: float, takes: float) -> None:
        self.cache, self.budget, self.peak_rate = cache, budget, 0
        self._policy = Policy(demand, budget)
        self._takes = takes
        self._ordered: deque[tuple[float, str]] = deque()
        self._second, self._rate = 0, 0

    def step(self, view: PageView, offers: list[Offer], now: float) -> None:
        self.catch_up(view.time)
        self.cache.view(view.url, view.time)
        for url in self._policy.decide(view, offers, now):
            self._ordered.append((now, url))
            self._second, self._rate = int(now), self._rate + 1 if int(now) == self._second else 1
            self.peak_rate = max(self.peak_rate, self._rate)

    def catch_up(self, time: float) -> None:
        while self._ordered and self._ordered[0][0] < time:
            start, url = self._ordered.popleft()
            self.cache.fetch(url, start, self._takes)


class _Listed:
    """A cache in which some pages are fetched again whenever they have expired and the site has a visitor."""

    def __init__(self, cache: SimulatedCache, urls: list[str], takes: float) -> None:
        self.cache = cache
        self._takes = takes
        self._due = sorted((-math.inf, url) for url in urls)
        self._last_view = math.inf

    def step(self, view: PageView) -> None:
        self.catch_up(view.time)
        self.cache.view(view.url, view.time)
        self._last_view = view.time

    def catch_up(self, time: float) -> None:
        start = self._last_view
        while self._due[0][0] <= start < time:
            url = self._due[0][1]
            self.cache.fetch(url, start, self._takes)
            kept_until = self.cache.expiry(
                url
            )  # a page larger than the cache is not kept, and not tried again
            heapq.heapreplace(self._due, (kept_until if kept_until > start else math.inf, url))


class _Sizes:
    """Each page's size. A 304 is logged with none, and a page never seen whole counts as the mean one."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._total = 0

    @property
    def known(self) -> bool:
        return bool(self._sizes)

    def note(self, view: PageView) -> None:
        growth = view.size - self._sizes.get(view.url, 0)
        if growth > 0 and (len(self._sizes) < MOST_PAGES or view.url in self._sizes):
            self._sizes[view.url] = view.size
            self._total += growth

    def of(self, url: str) -> float:
        return self._sizes.get(url) or (self._total / len(self._sizes) if self._sizes else _ASSUMED_BYTES)


def _most_viewed(train: Iterable[PageView], sizes: _Sizes) -> list[str]:
    counts: Counter[str] = Counter()
    for view in train:
        sizes.note(view)
        counts[view.url] += 1
        if len(counts) > 2 * MOST_PAGES:
            counts = Counter(dict(counts.most_common(MOST_PAGES)))
    return [url for url, _ in counts.most_common(10 * _POPULAR_COUNTS[-1]) if not hazard(url)]
