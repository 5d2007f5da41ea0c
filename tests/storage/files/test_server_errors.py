"""What the answers of a web server or an S3 server mean: trouble that will pass, or trouble that will not."""

import errno
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.commands import QUICK, refusal, upreel
from tests.videos import make_video, read_numbers
from upreel.errors import UnreachableError, WorkerError
from upreel.storage.files import paths
from upreel.storage.files.server_errors import CredentialsError, RefusedError
from upreel.storage.files.store import Store

SIGNATURE = "?e=1&hmac=S3CRET.S3CRET/S3CRET.mp4"


class Handler(BaseHTTPRequestHandler):
    """Gives every request the same answer. It knows no ranges."""

    def do_GET(self):
        self.send_response(self.server.status)
        if self.server.tells_length:
            self.send_header("Content-Length", len(self.server.body) + self.server.bytes_lost)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(self.server.body)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.body, server.tells_length, server.bytes_lost = 200, b"", True, 0
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def s3_answering(server, monkeypatch):
    import s3fs

    def answer(status, code):
        server.status, server.body = status, f"<Error><Code>{code}</Code><Message/></Error>".encode()

    settings = {"ENDPOINT_URL": server.address, "ENDPOINT_URL_S3": server.address, "MAX_ATTEMPTS": "1"}
    credentials = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | credentials).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3fs.S3FileSystem.clear_instance_cache()
    yield answer
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.mark.parametrize(
    ("status", "kind"),
    [(404, FileNotFoundError), (403, RefusedError), (429, UnreachableError), (503, UnreachableError)],
)
def test_a_web_server_s_refusal_is_sorted_and_quotes_no_signature(server, status, kind):
    server.status = status
    with pytest.raises(kind) as raised:
        paths.stat(f"{server.address}/a.mkv{SIGNATURE}")
    assert "S3CRET" not in str(raised.value) and raised.value.__cause__ is None


def test_a_download_that_breaks_off_is_passing_trouble(server, tmp_path):
    server.body, server.bytes_lost = b"half", 4
    with pytest.raises(UnreachableError) as raised:
        paths.copy(f"{server.address}/a.mkv{SIGNATURE}", str(tmp_path / "a.mkv"))
    assert "S3CRET" not in str(raised.value)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_during_a_download_is_not_blamed_on_the_server(server):
    server.body = b"video"
    with pytest.raises(OSError) as raised:
        paths.copy(f"{server.address}/a.mkv", "/dev/full")
    assert (raised.value.errno, raised.value.filename) == (errno.ENOSPC, "/dev/full")


def test_a_signed_source_of_unknown_length_is_restored_and_its_query_shown_nowhere(server, tmp_path):
    server.body, server.tells_length = make_video(tmp_path / "a.mkv", frames=3).read_bytes(), False
    url, output = f"{server.address}/tape.mkv{SIGNATURE}", tmp_path / "out" / "tape.mkv"
    shown = [refusal("restore", url, *QUICK), upreel("restore", url, "-o", output.parent, *QUICK).output]
    shown += [upreel("status", "--json").output, upreel("status").output]
    assert read_numbers(output) == [0, 1, 2]
    assert "give a folder with -o" in shown[0]
    assert "S3CRET" not in "".join(shown) and b"S3CRET" not in output.read_bytes()


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (400, "ExpiredToken", CredentialsError),
        (403, "InvalidAccessKeyId", CredentialsError),
        (403, "RequestTimeTooSkewed", CredentialsError),
        (403, "AccessDenied", RefusedError),
        (400, "InvalidRequest", RefusedError),
        (400, "EntityTooLarge", RefusedError),
        (503, "ServiceUnavailable", UnreachableError),
    ],
)
def test_an_s3_error_is_sorted_by_its_code_even_after_head(s3_answering, status, code, kind):
    s3_answering(status, code)
    for request in (paths.stat, paths.check_writable):
        with pytest.raises(kind) as raised:
            request("s3://bucket/a.mkv")
        assert type(raised.value) is kind


def test_a_store_that_refuses_this_machine_is_the_worker_s_trouble(s3_answering):
    s3_answering(403, "AccessDenied")
    store = Store("s3://bucket/store", "fleet")
    for check in (store.check, store.check_writable):
        with pytest.raises(WorkerError, match="AccessDenied"):
            check()
