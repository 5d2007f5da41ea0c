"""Reading a source from a web server.

Everything is one plain GET: a signed address is valid for no other method, and many servers know no ranges.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from upreel.storage.files.server_errors import translating_errors

if TYPE_CHECKING:
    from requests import Response

_TIMEOUT_SECONDS = 60
_BLOCK_BYTES = 256 << 10


def size(url: str) -> int:
    """-1 if the server does not tell."""
    with _response(url) as response:
        return int(response.headers.get("Content-Length") or -1)


def blocks(url: str) -> Iterator[bytes]:
    """Raises UnreachableError if the connection drops before the announced end."""
    with _response(url) as response:
        yield from response.iter_content(_BLOCK_BYTES)


@contextmanager
def _response(url: str) -> Iterator["Response"]:
    import requests

    headers = {"Accept-Encoding": "identity"}
    with (
        translating_errors(url),
        requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response,
    ):
        response.raise_for_status()
        yield response
