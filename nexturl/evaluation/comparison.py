"""Replays the test part through every method and baseline, and through a cache."""

from collections.abc import Container, Iterable, Iterator
from itertools import islice
from typing import get_args

from nexturl.console import Advance, progress
from nexturl.engine.generation import Generation
from nexturl.engine.learner import Learner
from nexturl.engine.model import Model
from nexturl.engine.predictions import Predictions
from nexturl.engine.replay import Replay
from nexturl.errors import NexturlError
from nexturl.evaluation import baselines
from nexturl.evaluation.intervals import MIN_USERS
from nexturl.evaluation.methods import offers
from nexturl.evaluation.pages import BusiestPages
from nexturl.evaluation.payoff import PayoffReplay
from nexturl.evaluation.results import Evaluation, Lead, MethodResult, Part, Sample
from nexturl.evaluation.scoring import DEPTH, Scorer, Subset
from nexturl.evaluation.sessions import Sessions
from nexturl.evaluation.spool import Spool
from nexturl.settings.engine import Method

FEW_CASES = 1000
_BATCH_VIEWS = 10_000


def require_cases(train: Spool, test: Spool) -> None:
    """Refuse parts that can give no figure, before any time goes into training."""
    sessions = Sessions()
    steps = (session for view in test if (session := sessions.enter(view)) and len(session.recent) > 1)
    if not len(train) or not any(steps):
        raise NexturlError(
            f"There is nothing to score: {len(train):,} page views to learn from, and no user goes on to a "
            f"second page within a session in the {len(test):,} to test on. Give a longer log, a day or more, "
            "and check with `nexturl parse` that its users and pages are told apart."
        )


def evaluate(train: Spool, test: Spool, model: Model | None, payoff: PayoffReplay) -> Evaluation:
    """Without a model, the methods that need none start from the training part's counts."""
    methods: tuple[Method, ...] = get_args(Method) if model else ("fixed", "sra")
    generation = model.generation if model else _counts(train)
    known_users = {view.user for view in test}.intersection(view.user for view in train)
    pages = BusiestPages(test)
    payoff.learn(train)

    ours: dict[str, Scorer] = {}
    for method in methods:
        scorer = ours[method] = Scorer(known_users)
        is_default = method == methods[0]
        with progress(f"Replaying {method}", len(test)) as advance:
            batches = Replay(model, generation=generation, method=method, top_n=DEPTH).feed(test)
            for offer in offers(test, _passing(batches, advance, payoff if is_default else None)):
                if (case := scorer.add(*offer)) and is_default:
                    pages.add(case)
    theirs = dict(_score_baselines(train, test, known_users))

    default = ours[methods[0]]
    results = {name: _result(scorer, baseline=name in theirs) for name, scorer in (ours | theirs).items()}
    best = max(theirs, key=lambda name: results[name].figures["all"]["mrr@10"].value)
    samples = {subset: Sample(default.cases(subset), default.users(subset)) for subset in get_args(Subset)}
    return Evaluation(
        model=model.id if model else None,
        train=Part(len(train), *train.span()),
        test=Part(len(test), *test.span()),
        samples=samples,
        methods=results,
        lead=Lead(methods[0], best, default.lead_over(theirs[best])),
        pages=pages.result(),
        payoff=payoff.result(),
        caveats=list(_caveats(samples["all"], generation.time, test.span()[0])),
    )


def _counts(train: Spool) -> Generation:
    learner, views = Learner(None, Generation.empty()), iter(train)
    with progress("Counting", len(train)) as advance:
        while batch := list(islice(views, _BATCH_VIEWS)):
            learner.observe(batch)
            advance(len(batch))
        return learner.refresh()


def _passing(batches: Iterable[Predictions], advance: Advance, payoff: PayoffReplay | None) -> Iterator[Predictions]:
    for batch in batches:
        if payoff:
            payoff.feed(batch)
        advance(len(batch.views))
        yield batch


def _score_baselines(train: Spool, test: Spool, known_users: Container[str]) -> Iterator[tuple[str, Scorer]]:
    with progress("Replaying the baselines", 2 * len(baselines.ORDERS)) as advance:
        for name, order in baselines.ORDERS.items():
            baseline = baselines.Baseline(order)
            baselines.teach(baseline, train)
            for mode in ("frozen", "live"):  # in this order, since a live replay changes the baseline
                scorer = Scorer(known_users)
                for view, urls in baselines.replay(baseline, test, live=mode == "live"):
                    scorer.add(view, urls)
                advance(1)
                yield f"{name}-{mode}", scorer


def _result(scorer: Scorer, baseline: bool) -> MethodResult:
    figures = {subset: scorer.figures(subset) for subset in get_args(Subset)}
    return MethodResult(baseline, figures, scorer.calibration())


def _caveats(sample: Sample, learnt_until: float, test_start: float) -> Iterator[str]:
    if learnt_until > test_start:
        yield (
            "The training traffic runs past the start of the test part. "
            "If it includes the views that were scored, these figures are too good."
        )
    if sample.users < MIN_USERS:
        yield (
            f"With fewer than {MIN_USERS} users there are no intervals. If a proxy or a load balancer hides "
            "your visitors' addresses, log X-Forwarded-For and set --trusted-proxies."
        )
    if sample.cases < FEW_CASES:
        yield f"Fewer than {FEW_CASES:,} cases were scored, so the figures are rough. Try a longer log."
