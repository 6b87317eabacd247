"""Why a URL must not be fetched, judged from its text alone."""

import re
from enum import StrEnum
from urllib.parse import unquote


class Hazard(StrEnum):
    SECRET = "secret"
    """Carries a token or credentials. Such a URL is never counted or predicted either."""
    ACTS = "acts"
    DAMAGED = "damaged"
    TUNNEL = "tunnel"


_SECRET = re.compile(r"^\w+://[^/]*@|[?&;][^=&]{0,40}(token|nonce|signature|password|sessionid)=")
_ACTS = re.compile(r"\b(log-?out|cart|checkout|delete|unsubscribe)\b")


def hazard(url: str) -> Hazard | None:
    """Return the gravest reason not to fetch a URL, if there is one.

    >>> hazard("/news/"), hazard("/search?")
    (None, <Hazard.DAMAGED: 'damaged'>)
    """
    plain = unquote(url).lower()
    if _SECRET.search(plain):
        return Hazard.SECRET
    if _ACTS.search(plain):
        return Hazard.ACTS
    if url.endswith("?"):
        return Hazard.DAMAGED
    return None if "/" in url else Hazard.TUNNEL
