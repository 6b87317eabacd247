"""Scores the engine's predictions."""

from collections.abc import Iterable, Iterator
from itertools import chain

from nexturl.engine.predictions import Predictions
from nexturl.engine.replay import Replay
from nexturl.evaluation.scoring import Scorer
from nexturl.evaluation.spool import Spool
from nexturl.records import PageView

Offer = tuple[PageView, list[str], float | None]
"""A view, the URLs predicted at it, and the first one's score."""


def score_replay(replay: Replay, views: Spool) -> Scorer:
    scorer = Scorer()
    for offer in offers(views, replay.feed(views)):
        scorer.add(*offer)
    return scorer


def offers(views: Iterable[PageView], batches: Iterable[Predictions]) -> Iterator[Offer]:
    """One offer for every view, so that the engine gains nothing by passing over a hard one."""
    answers = chain.from_iterable(map(_answers, batches))
    answer = next(answers, None)
    for view in views:
        if answer and answer[0] == view:
            yield answer
            answer = next(answers, None)
        else:
            yield view, [], None
    if answer:
        raise ValueError("The predictions are not those of these views, in their order.")


def _answers(batch: Predictions) -> Iterator[Offer]:
    for view, choices, score in zip(batch.views, batch.choices.tolist(), batch.scores[:, 0].tolist(), strict=True):
        urls = [batch.urls[choice] for choice in choices if choice >= 0]
        yield view, urls, score if urls else None
