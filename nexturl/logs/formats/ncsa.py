"""The common and combined log formats, and all that servers put before and after them.

This is the hot path, so it builds its requests itself.
"""

import re

from nexturl.logs.addresses import bare, forwarded_addresses, is_address_list
from nexturl.logs.escapes import unescaped
from nexturl.logs.formats.fields import RequestBuilder, checked_login, elapsed
from nexturl.logs.request import NO_RESPONSE, Request, Skip, Unreadable
from nexturl.logs.urls import split_request_line

_STAMP = r'\[(\d[^\]"]{9,40})\]'
_RESULT = r" (\d{3}|-|0) (\d{1,15}|-)(?![^ ])"
_QUOTED = r'"((?:[^"\\]++|\\.)*+)"'
_HEADERS = r'(?: "([^"]*+)" "([^"]*+)"(?![^ ]))?'
# Most lines hold no backslash, no space in the name, and no quote in a field.
_SIMPLE = re.compile(rf'([^ ,]++) - ([^ ]++) {_STAMP} "([^"]*+)"{_RESULT}{_HEADERS}(.*)', re.ASCII)
_ESCAPED = re.compile(rf"(?>(.*?) {_STAMP} (?=\")){_QUOTED}{_RESULT}(.*)", re.ASCII)
# Squid and old servers leave quotes as they came.
_UNESCAPED = re.compile(rf'(?>(.*?) {_STAMP} ")(.*?)"{_RESULT}(.*)', re.ASCII)
_ESCAPED_HEADERS = re.compile(rf" {_QUOTED} {_QUOTED}(?![^ ])(.*)")
_UNESCAPED_HEADERS = re.compile(r' "(?>(.*?)" ")(.*)"(.*)')

_CLIENT = r"[\w.:%\[\]-]++"
_CLIENTS = rf"{_CLIENT}(?:, ?{_CLIENT})*+"
# [host] client[, client...] ident login. Only after the usual ident, a dash, may the login hold spaces.
_WHO = re.compile(rf"(?:({_CLIENT}) (?={_CLIENTS} - ))?({_CLIENTS}) (?:-|[^ ]++(?= [^ ]*+$)) (.*)")
_SQUID_RESULT = re.compile(r" (?:TCP|UDP|NONE|TAG)[A-Z_]*+:[A-Z_]++(?: \[.*)?$")
_INGRESS_NGINX = re.compile(r" \d++ (\d++\.\d++) \[")
_EXTRA = re.compile(r' "([^"]*+)"')


class Ncsa:
    def __init__(self, builder: RequestBuilder) -> None:
        self._time = builder.times.read
        self._url = builder.site.url
        self._session_in = builder.session_in

    def read(self, text: str) -> Request | Skip | None:
        match = _SIMPLE.match(text)
        if not match or "\\" in text or (match[9] and match[7] is None and '"' in match[9]):
            return self._read_with_care(text) if '] "' in text else None
        client, login, stamp, line, status, size, referrer, agent, rest = match.groups()
        request = self._request(bare(client), login, stamp, line, status, size, referrer, agent)
        return self._with_rest(request, rest) if rest and isinstance(request, Request) else request

    def _read_with_care(self, text: str) -> Request | Skip | None:
        match = _ESCAPED.match(text) or _UNESCAPED.match(text)
        who = match and _WHO.fullmatch(match[1])
        if not match or not who:
            return None
        host, clients, login = who.groups("")
        _, stamp, line, status, size, rest = match.groups()
        referrer = agent = None
        if headers := _ESCAPED_HEADERS.match(rest) or _UNESCAPED_HEADERS.match(rest):
            referrer, agent, rest = headers.groups()
        if rest.count('"') % 2 and not headers:
            raise Unreadable("is cut short: a quote is not closed")
        if not _SQUID_RESULT.search(rest):
            login, line = unescaped(login), unescaped(line)
            referrer, agent = referrer and unescaped(referrer), agent and unescaped(agent)
        hops = forwarded_addresses(clients)
        request = self._request(
            hops[0] if hops else "", login, stamp, line, status, size, referrer, agent, host
        )
        if not isinstance(request, Request):
            return request
        if host:
            request = request._replace(format=f"vhost_{request.format}")
        return self._with_rest(request._replace(hops=hops) if len(hops) > 1 else request, rest)

    def _request(
        self,
        client: str,
        login: str,
        stamp: str,
        line: str,
        status: str,
        size: str,
        referrer: str | None,
        agent: str | None,
        host: str = "",
    ) -> Request | Skip:
        parts = split_request_line(line)
        if not parts:
            return Skip.NO_REQUEST
        code = NO_RESPONSE if status == "-" else int(status)
        return Request(
            "common" if agent is None else "combined",
            client,
            "" if login == "-" else checked_login(login, code),
            self._time(stamp),
            parts[0],
            self._url(parts[1], host),
            code,
            0 if size == "-" else int(size),
            referrer if referrer and referrer != "-" else "",
            agent if agent and agent != "-" else "",
        )

    def _with_rest(self, request: Request, rest: str) -> Request:
        """Take what is of use from the fields that follow the format's own."""
        if _SQUID_RESULT.search(rest):
            return request._replace(format=f"squid_{request.format}")
        if ingress := _INGRESS_NGINX.match(rest):
            return request._replace(format="ingress_nginx", elapsed=elapsed(ingress[1], request.time))
        extra = _EXTRA.match(rest)
        if not extra or extra[1] == "-":
            return request
        if is_address_list(extra[1]) and not request.hops:
            hops = forwarded_addresses(f"{extra[1]},{request.client}")
            return request._replace(client=request.client or "".join(hops[:1]), hops=hops)
        return request._replace(session=self._session_in(extra[1]))
