"""The running warmer: reads predictions, plans, and fetches, until it is told to stop."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing

from nexturl.console import note, printable
from nexturl.monitoring import warmer as metrics
from nexturl.monitoring.server import serve
from nexturl.settings.kafka import KafkaSettings
from nexturl.settings.monitoring import MonitoringSettings
from nexturl.settings.warmer import CacheSettings, LimitSettings, PolicySettings
from nexturl.warmer.answers import Answer
from nexturl.warmer.dry_run import pretend
from nexturl.warmer.fetcher import open_fetcher
from nexturl.warmer.planner import Planner
from nexturl.warmer.policy import Outcome
from nexturl.warmer.refusals import Refusal
from nexturl.warmer.robots import Robots
from nexturl.warmer.subscription import Election, Subscription
from nexturl.warmer.targets import AllowList, Target
from schemas.predictions import PredictionMessage

_DRAIN_S = 5.0
_STALLED_S = 60.0
_QUIET_S = 30.0
_STATES = {
    None: "Active: this warmer fetches.",
    Refusal.STANDBY: "Standing by, until no other warmer of this cache is active.",
    Refusal.STOPPED: "Stopped, until the stop file is removed.",
}


class Warmer:
    def __init__(self, policy: PolicySettings, limits: LimitSettings, cache: CacheSettings) -> None:
        self._cache = cache
        self._stop_file = limits.stop_file
        self._allowed = AllowList.of(cache)
        self._planner = Planner(policy, limits, self._allowed)
        self._stopping = asyncio.Event()
        self._reading = False
        self._heartbeat = time.monotonic()
        self._quiet_until = 0.0
        self._exported: dict[object, int] = {}

    async def run(self, kafka: KafkaSettings, monitoring: MonitoringSettings, *, dry: bool) -> None:
        for stop in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(stop, self._stopping.set)
        async with AsyncExitStack() as stack:
            subscription = stack.enter_context(closing(Subscription(kafka)))
            self._export()
            stack.enter_context(
                serve(metrics.METRICS, monitoring, metrics.PORT, live=self._live, ready=self._ready)
            )
            if dry:  # it stays out of the election, which it could win from a real warmer
                await self._print(subscription)
            else:
                name = self._cache.cache_name or str(self._cache.cache)
                election = stack.enter_context(closing(Election(kafka, name)))
                fetcher = await stack.enter_async_context(open_fetcher(self._cache))
                polite = self._cache.cache_kind == "forward"
                await self._warm(subscription, election, Robots(fetcher).warm if polite else fetcher.warm)
        note(self._planner.summary())

    async def _print(self, subscription: Subscription) -> None:
        while not self._stopping.is_set():
            for message in await self._read(subscription):
                pretend(self._planner, message, time.time())

    async def _warm(
        self, subscription: Subscription, election: Election, warm: Callable[[Target], Awaitable[Answer]]
    ) -> None:
        under_way: set[asyncio.Task[None]] = set()
        state = ""
        while not self._stopping.is_set():
            messages = await self._read(subscription)
            election.poll()
            stopped = self._stop_file and self._stop_file.exists()
            veto = Refusal.STOPPED if stopped else None if election.won else Refusal.STANDBY
            metrics.ACTIVE.set(veto is None)
            if state != _STATES[veto]:
                note(state := _STATES[veto])
            for message in messages:
                for url in self._planner.plan(message, time.time(), veto):
                    under_way.add(asyncio.create_task(self._fetch(url, warm, message["time"])))
                await asyncio.sleep(0)  # a fetch need not wait for the whole batch
            for task in [task for task in under_way if task.done()]:
                under_way.remove(task)
                task.result()
        if under_way:
            for task in (await asyncio.wait(under_way, timeout=_DRAIN_S))[1]:
                task.cancel()

    async def _read(self, subscription: Subscription) -> list[PredictionMessage]:
        self._reading, self._heartbeat = True, time.monotonic()
        self._export()
        return await asyncio.to_thread(subscription.poll)

    async def _fetch(self, url: str, warm: Callable[[Target], Awaitable[Answer]], viewed: float) -> None:
        target = self._allowed and self._allowed.target(url)
        assert isinstance(target, Target)  # the planner refuses any other
        answer = await warm(target)
        now = time.time()
        self._planner.settle(url, answer, now)
        metrics.BYTES.inc(answer.size)
        metrics.DELAY.observe(max(0.0, now - viewed))
        if answer.refusal is Refusal.BACKOFF:
            metrics.ERRORS.inc()
            if now >= self._quiet_until:
                self._quiet_until = now + _QUIET_S
                note(printable(f"Backing off from {target.host}, because {answer.cause}."))

    def _export(self) -> None:
        policy = self._planner.policy
        metrics.THRESHOLD.set(policy.budget.threshold)
        for counter, total in (
            (metrics.FETCHES, policy.fetches),
            *((metrics.OUTCOMES.labels(outcome), policy.outcomes[outcome]) for outcome in Outcome),
            *((metrics.REFUSALS.labels(reason), policy.refusals[reason]) for reason in Refusal),
            (metrics.PREDICTIONS, self._planner.predictions),  # last, so that it never runs ahead of the rest
        ):
            counter.inc(total - self._exported.get(counter, 0))
            self._exported[counter] = total

    def _live(self) -> bool:
        return time.monotonic() - self._heartbeat < _STALLED_S

    def _ready(self) -> bool:
        return self._reading and not self._stopping.is_set()
