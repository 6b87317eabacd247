"""Every reason for which a URL is not fetched."""

from collections import Counter
from enum import StrEnum


class Refusal(StrEnum):
    # The URL itself. The first four are the hazards.
    SECRET = "secret"
    ACTS = "acts"
    DAMAGED = "damaged"
    TUNNEL = "tunnel"
    NOT_FETCHABLE = "not_fetchable"
    HOST_NOT_ALLOWED = "host_not_allowed"
    FEW_VISITORS = "few_visitors"
    # What an earlier fetch found.
    UNCACHEABLE = "uncacheable"
    MISSING = "missing"
    TOO_LARGE = "too_large"
    ROBOTS = "robots"
    # The prediction.
    EXPIRED = "expired"
    REPEATED = "repeated"
    ECHO = "echo"
    # The gain.
    FRESH = "fresh"
    UNLIKELY = "unlikely"
    BUDGET = "budget"
    # The limits.
    RATE = "rate"
    CONCURRENCY = "concurrency"
    BANDWIDTH = "bandwidth"
    BACKOFF = "backoff"
    STANDBY = "standby"
    STOPPED = "stopped"


def summary(refusals: Counter[Refusal]) -> str:
    """
    >>> summary(Counter({Refusal.ACTS: 2, Refusal.FRESH: 1200}))
    'Refused: fresh 1,200, acts 2.'
    """
    counts = ", ".join(f"{reason} {count:,}" for reason, count in refusals.most_common() if count)
    return f"Refused: {counts or 'nothing'}."
