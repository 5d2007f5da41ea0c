import threading
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from tests.videos import make_video
from upreel.service.dashboard.dashboard import Dashboard
from upreel.service.dashboard.folders import Folders
from upreel.service.resources import Device
from upreel.web.server import Server


class Site:
    """A server in this process, and a client that has its token."""

    def __init__(self, stack, folders, *, runs):
        self.dashboard = Dashboard(folders, Device("cpu"), local=True)
        self._server = Server(self.dashboard, "127.0.0.1", 0, ["nas.test"])
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()
        stack.callback(self._stop)
        if runs:
            stack.enter_context(self.dashboard)
        (self.url,) = self._server.urls
        parts = urlsplit(self.url)
        self.base, (self.token,) = f"http://{parts.netloc}", parse_qs(parts.query)["token"]
        self.session = stack.enter_context(requests.Session())
        self.session.trust_env = False
        self.session.headers["authorization"] = f"Bearer {self.token}"

    def send(self, method, route, **details):
        return self.session.request(method, self.base + route, **details)

    def call(self, method, route, status=200, params=None, **body):
        response = self.send(method, f"/api/v1{route}", params=params, json=body or None)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def add(self, *paths, priority="normal", **options):
        options = {"model": "nearest", "codec": "ffv1"} | options
        return self.call("POST", "/jobs", paths=list(map(str, paths)), options=options, priority=priority)

    def state_of(self, job):
        return self.call("GET", f"/jobs/{job['id']}")["state"]

    def _stop(self):
        self._server.stop()
        self._thread.join()


@pytest.fixture
def folder(tmp_path):
    """The served folder, with one video in it."""
    return make_video(tmp_path / "served" / "a.mkv", 6).parent


@pytest.fixture
def serve(folder):
    with ExitStack() as stack:

        def serve(*, output=None, runs=False):
            return Site(stack, Folders([str(folder)], output and str(output)), runs=runs)

        yield serve


@pytest.fixture
def site(serve):
    """Its jobs stay queued."""
    return serve()
