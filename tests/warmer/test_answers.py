import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexturl.warmer.answers import read_answer
from nexturl.warmer.refusals import Refusal

NOON, NOW = "Mon, 03 Mar 2025 12:00:00 GMT", 1741003200
LATER = "Mon, 03 Mar 2025 12:02:00 GMT"


@pytest.mark.parametrize(
    ("headers", "lifetime"),
    [
        ({}, None),
        ({"cache-control": "Public, MAX-AGE=60"}, 60),
        ({"cache-control": 'max-age="60", no-cache="set-cookie"'}, 60),
        ({"cache-control": "s-maxage=90,max-age=0", "expires": LATER}, 90),
        ({"cache-control": "no-store", "surrogate-control": "max-age=30"}, 30),
        ({"expires": LATER, "date": NOON}, 120),
        ({"expires": LATER}, 120),
        ({"cache-control": "max-age=60", "vary": "Cookie, Accept-Encoding"}, 60),
        ({"cache-control": "private, max-age=0", "x-cache": "HIT"}, None),
    ],
)
def test_a_cacheable_page_tells_its_lifetime(headers, lifetime):
    answer = read_answer(200, headers, NOW)
    assert (answer.refusal, answer.lifetime) == (None, lifetime)


@pytest.mark.parametrize(
    "headers",
    [
        *({"cache-control": value} for value in ("private", "max-age=9, No-Store", "no-cache", "max-age=0")),
        *({"expires": value} for value in ("0", "-1", NOON)),
        *({"vary": value} for value in ("*", "Accept-Encoding, User-Agent", "accept-language")),
        {"set-cookie": "id=1"},
    ],
)
def test_an_uncacheable_page_is_known(headers):
    assert read_answer(200, headers, NOW).refusal is Refusal.UNCACHEABLE


@pytest.mark.parametrize(
    ("headers", "hit"),
    [
        ({}, None),
        ({"age": "0"}, None),
        ({"age": "3"}, True),
        ({"x-cache-status": "EXPIRED", "age": "3"}, False),
        ({"x-cache": "MISS from white-hit.example.com"}, False),
        ({"x-cache": "HIT from mission.example.com"}, True),
        ({"x-cache": "TCP_MEM_HIT"}, True),
        ({"cache-status": "squid;hit;detail=match"}, True),
        ({"cache-status": "squid;fwd=stale"}, False),
        ({"x-varnish": "32770 3"}, True),
        ({"x-varnish": "32770"}, False),
    ],
)
def test_a_hit_is_told_from_a_miss(headers, hit):
    assert read_answer(200, headers, NOW).hit is hit


@pytest.mark.parametrize(("value", "seconds"), [("30", 30), (LATER, 120), ("soon", 0), ("-5", 0)])
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_read_in_both_forms(status, value, seconds):
    answer = read_answer(status, {"retry-after": value}, NOW)
    assert (answer.refusal, answer.retry_after) == (Refusal.BACKOFF, seconds)


NAMES = st.sampled_from(["cache-control", "expires", "date", "age", "vary", "retry-after"])
VALUES = st.text() | st.sampled_from(["max-age=" + "9" * 400, "²", "1 Jan 99999 00:00:00 +9999", NOON])


@given(st.sampled_from([200, 301, 404, 503]), st.dictionaries(NAMES, VALUES))
def test_no_header_gives_a_time_that_is_not_a_duration(status, headers):
    answer = read_answer(status, headers, NOW)
    assert all(0 <= (seconds or 0) < 1e12 for seconds in (answer.lifetime, answer.age, answer.retry_after))
