"""Squid's native format."""

import re

from nexturl.logs.addresses import bare
from nexturl.logs.formats.fields import RequestBuilder, checked_login
from nexturl.logs.request import Request, Skip
from nexturl.logs.urls import is_method

# Fields are padded, the login may hold spaces, and with log_mime_hdrs the headers follow in brackets.
_LINE = re.compile(
    r"(\d{9,10}(?:\.\d{1,6})?)\s++(-?\d{1,10})\s++(\S++)\s++[A-Z_]++/(\d{1,3})\s++(\d{1,15})\s++(\S++)\s++(\S++)"
    r"\s++(.*?)\s[A-Z_-]++/\S++(?:\s++(\S++)(.*))?$",
    re.ASCII,
)
_HEADER = re.compile(r"(?:\[|\\r\\n)(user-agent|referer|sec-purpose): ([^\\\]]*+)", re.IGNORECASE)


class SquidNative:
    def __init__(self, builder: RequestBuilder) -> None:
        self._time = builder.times.read
        self._url = builder.site.url

    def read(self, text: str) -> Request | Skip | None:
        match = _LINE.match(text)
        if not match:
            return None
        stamp, milliseconds, client, status, size, method, url, login, content_type, rest = match.groups("-")
        if url.startswith("error:") or url == "-" or not is_method(method):
            return Skip.NO_REQUEST
        headers = {name.lower(): value for name, value in _HEADER.findall(rest)} if len(rest) > 1 else {}
        return Request(
            "squid",
            bare(client),
            checked_login(login.strip(), int(status)),
            self._time(stamp),
            method,
            self._url(url),
            int(status),
            int(size),
            headers.get("referer", ""),
            headers.get("user-agent", ""),
            content_type="" if content_type == "-" else content_type,
            elapsed=max(int(milliseconds), 0) / 1000,
            purpose=headers.get("sec-purpose", ""),
        )
