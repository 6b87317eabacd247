"""Decides which requests are page views, and whose."""

import re

from nexturl.logs.addresses import Networks
from nexturl.logs.pages import Pages
from nexturl.logs.pseudonyms import Pseudonyms
from nexturl.logs.request import Request, Skip
from nexturl.logs.robots import WARMER_AGENT, is_robot
from nexturl.logs.urls import split_origin
from nexturl.records import MAX_URL_BYTES, PageView
from nexturl.settings.logs import LogSettings

_SUCCESSFUL = frozenset((200, 203, 304, None))
_LONGEST_CATEGORY = 100
_PREFETCH = re.compile("prefetch|prerender|preview", re.IGNORECASE)


class Views:
    def __init__(self, settings: LogSettings, pseudonyms: Pseudonyms) -> None:
        self._pseudonyms = pseudonyms
        self._pages = Pages(settings)
        self._proxies = Networks(settings.trusted_proxies)
        self._warmer_agents = [re.compile(pattern) for pattern in settings.warmer_agents]
        self._warmer_addresses = Networks(settings.warmer_addresses)
        self._warmer_logins = frozenset(filter(None, settings.warmer_logins))
        self._other_warmers = any((settings.warmer_agents, settings.warmer_addresses, self._warmer_logins))
        self._has_host = bool(settings.host)
        self._logins, self._robots, self._tunnels = settings.logins, settings.robots, settings.tunnels

    def view(self, request: Request, line: int = 0, source: int = 0, offset: int = -1) -> PageView | Skip:
        agent = request.agent
        if WARMER_AGENT in agent or (self._other_warmers and self._is_warmer(request)):
            return Skip.WARMER
        url = self._url(request)
        if type(url) is Skip:
            return url
        if request.purpose and _PREFETCH.search(request.purpose):
            return Skip.PREFETCH
        if agent and not self._robots and is_robot(agent):
            return Skip.ROBOT
        return PageView(
            self._user(request),
            round(max(request.time - request.elapsed, 0.0), 6) if request.elapsed else request.time,
            url,
            request.referrer and self._referrer(request.referrer, url),
            request.category[:_LONGEST_CATEGORY],
            request.size,
            line,
            source,
            offset,
        )

    def visitor(self, request: Request) -> str:
        """The nearest address that is not a trusted proxy's. What stands before it may be made up."""
        if not request.hops:
            return request.client
        return next((hop for hop in reversed(request.hops) if hop not in self._proxies), request.hops[0])

    def _url(self, request: Request) -> str | Skip:
        if request.method != "GET":
            if request.method != "CONNECT":
                return Skip.METHOD
            if not self._tunnels:
                return Skip.TUNNEL
            return self._pages.tunnel(request.url) if request.status in _SUCCESSFUL else Skip.STATUS
        if request.status not in _SUCCESSFUL:
            return Skip.STATUS
        if request.destination and request.destination != "document":
            return Skip.EMBEDDED
        url = request.url
        if request.format == "haproxy" and not self._has_host:
            # It logs whole URLs for HTTP/2 and paths for HTTP/1, and a page must have one URL.
            url = split_origin(url)[1]
        return self._pages.page(url, "text/html" if request.destination else request.content_type)

    def _is_warmer(self, request: Request) -> bool:
        return (
            request.login in self._warmer_logins
            or self.visitor(request) in self._warmer_addresses
            or any(pattern.search(request.agent) for pattern in self._warmer_agents)
        )

    def _user(self, request: Request) -> str:
        if request.login and self._logins:
            return self._pseudonyms.of_login(request.login)
        if request.session:
            return self._pseudonyms.of_session(request.session)
        if visitor := self.visitor(request):
            return self._pseudonyms.of_address(visitor, request.agent)
        return self._pseudonyms.of_nobody(
            f"{request.time}\0{request.url}\0{request.agent}\0{request.referrer}"
        )

    def _referrer(self, referrer: str, url: str) -> str:
        """Spelt as the page that it names would be: a path, in a log that has no hosts."""
        if url[0] == "/":
            referrer = split_origin(referrer)[1]
        if "?" in referrer:
            referrer = self._pages.untracked(referrer)
        return referrer if len(referrer) <= MAX_URL_BYTES // 4 else ""
