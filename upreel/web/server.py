"""Listening on a port, and serving the application until a signal stops it."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Sequence

import uvicorn

from upreel.errors import OptionError
from upreel.service.dashboard.dashboard import Dashboard
from upreel.web.app import create_app
from upreel.web.guard import Access

_SHUTDOWN_SECONDS = 2


class Server:
    """The port is open once this is made, so the address may be used before `run` is called."""

    def __init__(self, dashboard: Dashboard, host: str, port: int, host_names: Sequence[str] = ()) -> None:
        token = _token()
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise OptionError(f"{host} port {port}: {cause}; choose another with --host or --port") from None
        bound, port = self._socket.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        self.is_public = not address.is_loopback
        shown = "127.0.0.1" if address.is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}/?token={token}"
        names = [name.lower() for name in (*host_names, *[host] * (not address.is_unspecified))]
        app = create_app(dashboard, Access(token, names, any_address=self.is_public))
        # The access log is off because it would record the token.
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            access_log=False,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _token() -> str:
    token = os.environ.get("UPREEL_SERVE_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
        raise OptionError("UPREEL_SERVE_TOKEN: write at least 16 letters, digits, hyphens or underscores")
    return token
