"""Who may use the pages: a browser on this machine that was given their address.

The token is the first part of every path. A cookie would not do, since browsers send it to every
port of a host, and so to other users' servers.
"""

import hmac
import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

# Any port, so that an SSH tunnel works. Another name could be one that a web site has rebound.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = (
    "This address is incomplete, or from an earlier start. Open the one that `unpooled ui` printed."
)


class Guard:
    """The secrets of one start of the server."""

    def __init__(self) -> None:
        self.root = f"/{secrets.token_urlsafe(24)}"

    def protect(self, application: web.Application) -> None:
        """Check every request, and restrict what a browser does with every response."""
        application.middlewares.append(self._admit)
        application.on_response_prepare.append(_restrict)

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            raise web.HTTPForbidden(text="These pages answer at 127.0.0.1 only.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="Another site's page cannot use these pages.")
        first = "/".join(request.path.split("/")[:2])
        if not _same(first, self.root):
            raise web.HTTPForbidden(text=_NO_TOKEN)
        if request.path == self.root:
            raise web.HTTPSeeOther(f"{self.root}/")
        return await handler(request)


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


async def _restrict(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
