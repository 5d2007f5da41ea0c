"""A web server on a loopback port that publishes files, well or badly."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from upreel.models.catalog import Download


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files, self.downloaded = {}, []
        self.cuts_short = False
        self.answering = threading.Event()
        self.answering.set()

    def publish(self, path, content):
        self.files[path] = content
        return Download(self.address + path, hashlib.sha256(content).hexdigest())


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.files.get(self.path)
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", len(content or b""))
        # What a client of the Hugging Face hub looks for.
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    def do_GET(self):
        self.server.downloaded.append(self.path)
        self.server.answering.wait()
        self.do_HEAD()
        content = self.server.files.get(self.path, b"")
        self.wfile.write(content[: len(content) // 2] if self.server.cuts_short else content)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.answering.set()
            site.shutdown()
