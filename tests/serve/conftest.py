import threading
from contextlib import ExitStack, closing
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import requests

from tests.videos import ffmpeg, make_video
from upreel.service.dashboard.dashboard import Dashboard
from upreel.service.dashboard.folders import Folders
from upreel.service.resources import Device
from upreel.web.server import Server


class Site:
    """A server in this process, and a client that has its token."""

    def __init__(self, stack, folders, *, runs, local):
        self.dashboard = Dashboard(folders, Device("cpu"), local=local)
        self._server = Server(self.dashboard, "127.0.0.1", 0, ["nas.test"])
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()
        stack.callback(self._stop)
        (stack.enter_context if runs else stack.push)(self.dashboard)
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


def as_on_a_disc(path):
    """A video for which the preset `dvd` is suggested."""
    ffmpeg(
        "-i",
        make_video(path.with_name(".clip.mkv"), 2),
        "-s",
        "352x480",
        "-c:v",
        "mpeg2video",
        "-q:v",
        2,
        path,
    )
    return path


@pytest.fixture
def screen(open_page):
    """Opens a screen of a site. Its pages are closed with the test, so that they ask for nothing more."""
    with ExitStack() as stack:

        def screen(site, route, path=(), browser=None, **query):
            address = (
                f"{site.base}{route}?{urlencode({'path': path, 'token': site.token, **query}, doseq=True)}"
            )
            return stack.enter_context(closing(open_page(address, **browser or {})))

        yield screen


@pytest.fixture
def folder(tmp_path):
    """The served folder, with one video in it."""
    return make_video(tmp_path / "served" / "a.mkv", 6).parent


@pytest.fixture
def serve(folder):
    with ExitStack() as stack:

        def serve(*, output=None, runs=False, local=True):
            return Site(stack, Folders([str(folder)], output and str(output)), runs=runs, local=local)

        yield serve


@pytest.fixture
def site(serve):
    """Its jobs stay queued."""
    return serve()
