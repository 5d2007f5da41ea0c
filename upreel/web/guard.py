"""What every request must pass: a known host name, our own origin, the token, and a limit on its body."""

import hashlib
import ipaddress
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from upreel.web.responses import refusal

MOST_BODY_BYTES = 256 * 1024

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; media-src 'self' data:; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "private, no-cache",
}


@dataclass(frozen=True)
class Access:
    token: str
    host_names: Collection[str] = ()
    """Names that are accepted besides the loopback ones."""
    any_address: bool = False
    """Accept any numeric address as the host. DNS rebinding needs a name, so this does not enable it."""

    def knows(self, host: str) -> bool:
        return host in (*_LOOPBACK_NAMES, *self.host_names) or (self.any_address and _is_address(host))

    def accepts(self, token: str | None) -> bool:
        return secrets.compare_digest((token or "").encode(errors="replace"), self.token.encode())


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        cookie = _cookie_name(request)
        fault = self._fault(request, cookie)
        signs_in = not fault and self._access.accepts(request.query_params.get("token"))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if signs_in:
                    attributes = "Path=/; HttpOnly; SameSite=Lax" + "; Secure" * _is_behind_tls(request)
                    headers.append("set-cookie", f"{cookie}={self._access.token}; {attributes}")
            await send(message)

        await (refusal(request, *fault) if fault else self._app)(scope, receive, send_with_headers)

    def _fault(self, request: Request, cookie: str) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self._access.knows(name):
            return 403, "this host name is not allowed; give it to `upreel serve --allow-host`"
        if _is_from_elsewhere(request, host):
            return 403, (
                "requests from other sites are refused; open upreel's address yourself, "
                "and have any proxy pass on the Host header with its port"
            )
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        tokens = (request.query_params.get("token"), request.cookies.get(cookie), bearer)
        if not any(map(self._access.accepts, tokens)):
            remedy = "open the address that `upreel serve` last printed"
            return 401, f"the token is missing or out of date; {remedy}"
        if "transfer-encoding" in headers:
            return 411, "the body's length is not stated; send a Content-Length"
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            most = f"{MOST_BODY_BYTES // 1024} kB"
            return 413, f"the request is over {most}; choose a folder instead of its files"
        return None


def _cookie_name(request: Request) -> str:
    """Browsers share cookies among the ports of a host, and each server has a token of its own.

    Two tunnels may differ only in the port that the browser names, and two proxied servers only in their own.
    """
    ports = f"{request.headers.get('host')} {request.scope['server'][1]}"
    return f"upreel-{hashlib.sha256(ports.encode()).hexdigest()[:8]}"


def _is_behind_tls(request: Request) -> bool:
    """Any sender may say so, since all that it changes is that the sender's own cookie needs TLS."""
    scheme, forwarded = request.headers.get("x-forwarded-proto", ""), request.headers.get("forwarded", "")
    return scheme.startswith("https") or "proto=https" in forwarded


def _is_from_elsewhere(request: Request, host: str) -> bool:
    """Another site may link to a page. It may not embed anything or call the API."""
    headers = request.headers
    # No page can set this header, and it stays true when a proxy drops the port from Host.
    if headers.get("sec-fetch-site") == "same-origin":
        return False
    if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        return True
    follows_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_direct = headers.get("sec-fetch-site", "none") == "none"
    return not (is_direct or (follows_link and not request.scope["path"].startswith("/api/")))


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
