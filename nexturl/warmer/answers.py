"""What a response says about the cache's copy of a page (RFC 9111), in the terms that the policy needs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

from nexturl.warmer.refusals import Refusal

Headers = Mapping[str, str]
"""Names in lower case; a repeated header's values joined with commas."""

_STATUS_HEADERS = ("cache-status", "x-cache-status", "x-cache", "x-proxy-cache", "cf-cache-status")
_HIT = re.compile(r"(?<![a-z.-])hit(?![a-z.-])")
_MISS = re.compile(r"miss|fwd=|expired|bypass|pass|dynamic")
# No warmer can guess each visitor's value of these.
_PERSONAL_VARIANTS = frozenset({"*", "user-agent", "accept-language", "referer", "authorization"})
_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")
_LONGEST_S = 2**31


@dataclass(frozen=True)
class Answer:
    """The outcome of one fetch."""

    refusal: Refusal | None = None
    """Why not to ask again: BACKOFF is about the host, any other about the URL."""
    cause: str = ""
    """The refusal in words, to follow "because"."""
    hit: bool | None = None
    """Whether the cache already had the page; None if it does not say."""
    lifetime: float | None = None
    age: float | None = None
    retry_after: float = 0
    varies_by_encoding: bool = False
    size: int = 0
    seconds: float = 0
    """Until the first byte."""
    extra_requests: int = 0
    """Origin requests for further encodings."""


def read_answer(status: int, headers: Headers, now: float) -> Answer:
    """
    >>> read_answer(200, {"cache-control": "max-age=0, s-maxage=600", "age": "20"}, now=0).lifetime
    600.0
    """
    if status in (408, 429) or status >= 500:
        return Answer(Refusal.BACKOFF, f"the status is {status}", retry_after=_retry_after(headers, now))
    if status != 200:
        redirect = ", and the warmer follows no redirect" if 300 <= status < 400 else ""
        return Answer(Refusal.MISSING, f"the status is {status}{redirect}")
    if headers.get("content-type", "").lower().startswith(_STREAMS):
        return Answer(Refusal.TOO_LARGE, "the response is a stream")
    directives = _directives(headers)
    varies = {name.strip() for name in headers.get("vary", "").lower().split(",")}
    age, lifetime = _seconds(headers.get("age")), _lifetime(directives, headers, now)
    hit = _is_hit(headers, age)
    if personal := sorted(varies & _PERSONAL_VARIANTS):
        return Answer(Refusal.UNCACHEABLE, f"the response has Vary: {', '.join(personal)}", hit)
    # A hit outweighs the headers, which a cache may be set to ignore or rewrite for browsers.
    if not hit and (cause := _why_not_stored(directives, headers, lifetime)):
        return Answer(Refusal.UNCACHEABLE, cause, hit)
    return Answer(hit=hit, lifetime=lifetime or None, age=age, varies_by_encoding="accept-encoding" in varies)


def _directives(headers: Headers) -> dict[str, str]:
    for name in ("cdn-cache-control", "surrogate-control", "cache-control"):
        pairs = (part.partition("=") for part in headers.get(name, "").lower().split(","))
        directives = {key.strip(): value.strip(' "') for key, _, value in pairs}
        if name == "cache-control" or directives.keys() & {"max-age", "no-store"}:
            break
    return directives


def _why_not_stored(directives: Mapping[str, str], headers: Headers, lifetime: float | None) -> str:
    for directive in ("private", "no-store", "no-cache"):
        if directives.get(directive) == "":  # with a value, it is about the named headers alone
            return f"the response has Cache-Control: {directive}"
    if "set-cookie" in headers:
        return "the response sets a cookie"
    return "the response is stale on arrival" if lifetime == 0 else ""


def _lifetime(directives: Mapping[str, str], headers: Headers, now: float) -> float | None:
    for directive in ("s-maxage", "max-age"):
        if directive in directives:
            return _seconds(directives[directive]) or 0.0
    if "expires" in headers:
        return max(0.0, (_date(headers["expires"]) or 0) - (_date(headers.get("date", "")) or now))
    return None


def _is_hit(headers: Headers, age: float | None) -> bool | None:
    said = " ".join(headers.get(name, "") for name in _STATUS_HEADERS).lower()
    if _HIT.search(said):
        return True
    if _MISS.search(said):
        return False
    if "x-varnish" in headers:  # a hit also names the request that stored the page
        return len(headers["x-varnish"].split()) > 1
    return True if age else None


def _retry_after(headers: Headers, now: float) -> float:
    value = headers.get("retry-after", "")
    return _seconds(value) or max(0.0, (_date(value) or now) - now)


def _seconds(text: str | None) -> float | None:
    digits = (text or "").strip()
    return min(float(digits), _LONGEST_S) if digits.isascii() and digits.isdigit() else None


def _date(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
