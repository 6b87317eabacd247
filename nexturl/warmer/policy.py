"""Which URLs to fetch, and when. It has no clock and no I/O, so the live warmer and every replay share it."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from operator import itemgetter

from nexturl.records import PageView
from nexturl.warmer.answers import Answer
from nexturl.warmer.budget import Budget
from nexturl.warmer.demand import MOST_PAGES, Demand, Offer
from nexturl.warmer.fading import LONGEST_STEP_S
from nexturl.warmer.recent import Recent
from nexturl.warmer.refusals import Refusal

Admit = Callable[[str, float], Refusal | None]
"""The last word on a fetch, given its URL and the time."""


class Outcome(StrEnum):
    """How a fetch ended up. Until a visitor comes or the copy expires, it has no outcome."""

    USED = "used"
    WASTED = "wasted"
    CACHED = "cached"
    FAILED = "failed"


@dataclass(slots=True)
class Copy:
    """A page in the cache, as far as views and fetches tell."""

    since: float = -math.inf
    until: float = -math.inf
    unused: bool = False
    """Fetched, and asked for by nobody yet."""
    unwarmed_until: float = -math.inf
    """Its expiry in a cache that nobody warms, which the budget is measured against."""

    def holds(self, until: float, time: float) -> bool:
        return self.since - LONGEST_STEP_S < time < until  # a copy from the far future is a wrong timestamp


class Policy:
    def __init__(self, demand: Demand, budget: float) -> None:
        self.budget = Budget(budget)
        self.fetches = 0
        self.outcomes: Counter[Outcome] = Counter()
        self.refusals: Counter[Refusal] = Counter()
        self._demand = demand
        self._copies: Recent[str, Copy] = Recent(MOST_PAGES, lambda _: Copy())
        self._expiries: list[tuple[float, str]] = []

    def decide(
        self, view: PageView, offers: list[Offer], now: float, admit: Admit | None = None
    ) -> list[str]:
        """Account for a view, then choose among its candidates and the pages that have just expired."""
        self._account_for(view.url, min(view.time, now))
        if expired := [self._demand.offer(url, now) for url in self._expired(now)]:
            offers = offers + [offer for offer in expired if not offer.refusal]
        chosen = []
        threshold = self.budget.threshold
        for worth, url, refusal in sorted(offers, key=itemgetter(0), reverse=True):
            refusal = refusal or (Refusal.UNLIKELY if worth < threshold else self._obstacle(url, now, admit))
            if refusal:
                self.refusals[refusal] += 1
                continue
            chosen.append(url)
            self.fetches += 1
            self.budget.spend(1)
            self._store(url, now, now + self._demand.lifetime(url)).unused = True
            threshold = self.budget.threshold
        return chosen

    def settle(self, url: str, answer: Answer, now: float) -> None:
        """Correct what `decide` assumed, now that the response is known."""
        self._demand.remember(url, answer, now)
        self.budget.spend(answer.extra_requests - (answer.hit or answer.refusal is Refusal.ROBOTS))
        copy = self._copies.use(url)
        if copy.unused and (answer.refusal or answer.hit):
            self._close(copy, Outcome.FAILED if answer.refusal else Outcome.CACHED)
        lifetime = self._demand.lifetime(url)
        # nginx does not say how old a hit is. Guessing too old only costs another hit.
        age = answer.age if answer.age is not None else lifetime / 2 if answer.hit else 0
        self._store(url, copy.since, now if answer.refusal else now + max(lifetime - age, 1))

    def _obstacle(self, url: str, now: float, admit: Admit | None) -> Refusal | None:
        copy = self._copies.use(url)
        if copy.holds(copy.until, now):
            return Refusal.FRESH
        if self.budget.balance < 1:
            return Refusal.BUDGET
        return admit(url, now) if admit else None

    def _account_for(self, url: str, time: float) -> None:
        copy, lifetime = self._copies.use(url), self._demand.lifetime(url)
        would_miss, misses = not copy.holds(copy.unwarmed_until, time), not copy.holds(copy.until, time)
        if copy.unused:
            self._close(copy, Outcome.WASTED if misses or time <= copy.since else Outcome.USED)
        if misses:
            self.budget.spend(1)
            self._store(url, time, time + lifetime)
        if would_miss:
            copy.unwarmed_until = time + lifetime
            self.budget.earn(time)

    def _store(self, url: str, since: float, until: float) -> Copy:
        copy = self._copies.use(url)
        copy.since, copy.until = since, until
        if len(self._expiries) > 2 * MOST_PAGES:  # mostly of forgotten pages
            self._expiries = sorted(
                (kept.until, key) for key, kept in self._copies.values.items() if kept.until > since
            )
        heapq.heappush(self._expiries, (until, url))
        return copy

    def _expired(self, now: float) -> Iterator[str]:
        while self._expiries and self._expiries[0][0] <= now:
            until, url = heapq.heappop(self._expiries)
            if (copy := self._copies.values.get(url)) and copy.until == until:
                if copy.unused:
                    self._close(copy, Outcome.WASTED)
                yield url

    def _close(self, copy: Copy, outcome: Outcome) -> None:
        copy.unused = False
        self.outcomes[outcome] += 1
