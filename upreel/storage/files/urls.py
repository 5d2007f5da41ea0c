"""Paths and URLs as text. Nothing here touches a file or a server.

The query of a web address may be its signature, so no part of it is ever shown or used in a name. In any
other URL, as in a path, `?` is an ordinary character.
"""

import os
import re
from pathlib import Path

_WEB_QUERY = re.compile(r"(?i)(https?://[^?\n]*\?)\S*[^\s:;,]")
_WEB_USER = re.compile(r"(?i)(https?://)[^\s/:@]+(?=@)")
_SECRETS = re.compile(
    r"(?i)^(://[^/:@]*:).*(?=@)|([?&][\w-]*(?:password|secret|token|signature|sig|key)=)[^&]+"
)


def is_url(path: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", path) is not None


def is_web(path: str) -> bool:
    return path.lower().startswith(("http://", "https://"))


def absolute(typed: str) -> str:
    """A path as the record keeps it: with forward slashes on Windows too, so that it splits like a URL."""
    typed = typed.removeprefix("file://")
    if is_url(typed):
        return typed.rstrip("/") if without_query(typed) == typed else typed
    return Path(os.path.abspath(Path(typed).expanduser())).as_posix()  # noqa: PTH100


def below(path: str, name: str) -> str:
    """Join a folder and a name. The root of a drive ends in a slash already."""
    return f"{path.removesuffix('/')}/{name}" if name else path


def without_query(path: str) -> str:
    return path.partition("?")[0].rstrip("/") if is_web(path) else path


def name_of(path: str) -> str:
    """The last part of a path or URL. It names local files, so on Windows it must hold no backslash."""
    return redact(without_query(path)).replace(os.sep, "/").rpartition("/")[2]


def folder_of(path: str) -> str:
    return without_query(path).rpartition("/")[0]


def redact(words: str) -> str:
    """The same words, without the password or the signature of any URL among them."""
    words = _WEB_USER.sub(r"\1***", _WEB_QUERY.sub(r"\1***", words))
    return re.sub(r"://\S+", lambda url: _SECRETS.sub(r"\1\2***", url[0]), words)
