"""A web server on a loopback port that publishes files, well or badly."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from upreel.models.published import Download


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files, self.downloaded = {}, []
        self.cuts = []  # for each coming response, the bytes after which the connection drops
        self.refusals = []  # statuses to answer the coming requests with
        self.serves_ranges, self.sent_bytes = True, 0
        self.answering = threading.Event()
        self.answering.set()

    def publish(self, path, content):
        self.files[path] = content
        return Download(self.address + path, hashlib.sha256(content).hexdigest())


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        site, content = self.server, self.server.files.get(self.path)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if site.serves_ranges else 0
        if site.refusals or content is None:
            status, body = site.refusals.pop() if site.refusals else 404, b""
        else:
            status, body = 416 if start >= len(content) > 0 else 206 if start else 200, content[start:]
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        # What a client of the Hugging Face hub looks for.
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        site = self.server
        site.downloaded.append(self.path)
        site.answering.wait()
        body = self.do_HEAD()[: site.cuts.pop(0) if site.cuts else None]
        site.sent_bytes += len(body)
        self.wfile.write(body)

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
