"""Settings of the warmer, and of the replay that says whether it pays."""

from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import ByteSize, Field, SecretStr, field_validator

from nexturl.settings.base import Settings, Texts, Words

BROWSER_ENCODINGS = "gzip, deflate, br, zstd"


class PolicySettings(Settings):
    """What to warm"""

    budget: float = Field(
        0.1,
        ge=0,
        le=10,
        description="Extra origin requests for pages, as a share of those with no warming: 0.1 is 10% more.",
    )
    lifetime: float = Field(
        300,
        gt=0,
        le=1e9,
        description="Seconds that the cache keeps a page, until responses tell the real time.",
    )
    min_visitors: int = Field(
        5, ge=1, le=100, description="Never fetch a URL that fewer distinct users have asked for."
    )


class CacheSettings(Settings):
    """The cache to warm"""

    cache: str | None = Field(
        None, description="The cache's address, such as `http://10.0.0.5:6081`. Nothing else is connected to."
    )
    cache_kind: Literal["reverse", "forward"] = Field(
        "reverse", description="`reverse` stands before your site; `forward` is a proxy that browsers name."
    )
    cache_name: str | None = Field(
        None, description="Of the warmers that give one name, one is active. If unset: the cache's address."
    )
    cache_login: SecretStr | None = Field(
        None, description="The warmer's `user:password` at a forward proxy."
    )
    allow_host: Words = Field(
        (),
        description="Hosts whose pages may be fetched: `example.com`, `example.com:8080`, `*.example.com`.",
    )
    accept_encoding: Texts = Field(
        (BROWSER_ENCODINGS,),
        min_length=1,
        description="Browsers' `Accept-Encoding` values. A page that varies on it is fetched once for each.",
    )
    max_page_size: ByteSize = Field(
        ByteSize(5_000_000), gt=0, description="Bytes past which a page is given up, such as `5MB`."
    )
    fetch_timeout: float = Field(10, gt=0, le=600, description="Seconds after which a fetch is given up.")

    @field_validator("cache")
    @classmethod
    def _only_an_address(cls, cache: str | None) -> str | None:
        if cache is None:
            return None
        parts = urlsplit(cache if "://" in cache else f"http://{cache}")
        if "@" in parts.netloc:
            raise ValueError("it holds a login, which belongs in cache_login")
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or parts.path.strip("/")
            or parts.query
        ):
            raise ValueError("it must be an address with no path, such as http://10.0.0.5:6081")
        port = parts.port or (443 if parts.scheme == "https" else 80)
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        return f"{parts.scheme}://{host}:{port}"

    @field_validator("accept_encoding")
    @classmethod
    def _header_values(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        if not all(value.isascii() and value.isprintable() for value in values):
            raise ValueError("it must be printable ASCII")
        return values


class LimitSettings(Settings):
    """The warmer's limits"""

    max_rate: float = Field(100, gt=0, description="The most fetches a second.")
    max_host_rate: float = Field(50, gt=0, description="The most fetches a second from one host.")
    max_concurrency: int = Field(16, ge=1, le=1000, description="The most fetches under way at once.")
    max_bandwidth: ByteSize = Field(
        ByteSize(10_000_000), gt=0, description="The most bytes fetched a second, such as `10MB`."
    )
    stop_file: Path | None = Field(None, description="While this file exists, nothing is fetched.")


class PayoffSettings(Settings):
    """Whether warming pays"""

    cache_size: ByteSize | None = Field(
        None,
        gt=0,
        description="Bytes of pages that the replayed cache holds, such as `2GB`. Unset: no limit.",
    )
    delay: float = Field(
        1,
        ge=0,
        le=86_400,
        description="Seconds from a page view until a fetch that it caused is in the cache.",
    )
