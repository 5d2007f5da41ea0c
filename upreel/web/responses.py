"""Pages, JSON and refusals, and how text crosses between them and the service.

A file name need not be UTF-8, but URLs, HTML and JSON must be. So each undecodable byte travels as U+FFFD
and four hexadecimal digits, and `Text` turns that back.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pydantic import AfterValidator, BaseModel, Field

from upreel.file_kinds import DISC_FOLDER
from upreel.review import clock
from upreel.service.dashboard.dashboard import Dashboard
from upreel.service.dashboard.words import as_typed, title_of, without_flags
from upreel.service.preview import VIEWER_FOLDER
from upreel.service.wording import cause_and_remedy, duration, for_json, size


def escape_bytes(text: str) -> str:
    return re.sub("[\ud800-\udfff\ufffd]", lambda odd: f"\ufffd{ord(odd[0]):04x}", text)


def _restore_bytes(text: str) -> str:
    return re.sub("\ufffd(dc[89a-f][0-9a-f]|fffd)", lambda code: chr(int(code[1], 16)), text)


Text = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$"), AfterValidator(_restore_bytes)]


async def _dashboard(request: Request) -> Dashboard:
    dashboard: Dashboard = request.app.state.dashboard
    return dashboard


Served = Annotated[Dashboard, Depends(_dashboard)]


class Refusal(BaseModel):
    error: str


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        text = json.dumps(content, ensure_ascii=False, default=for_json)
        return escape_bytes(text).encode()


def page(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    return HTMLResponse(escape_bytes(_TEMPLATES.get_template(template).render(context)), status)


def refusal(request: Request, status: int, message: str) -> Response:
    """JSON for the API, and a page for people. The page needs no other file, since it may lack the token."""
    if request.scope["path"].startswith("/api/") and request.headers.get("sec-fetch-dest") != "document":
        return Json(Refusal(error=without_flags(message)), status)
    response = page("refusal.html", status, message=message, signed_in=status != 401)
    response.headers["content-security-policy"] = "default-src 'none'; style-src 'unsafe-inline'"
    return response


def _address(route: str, **query: object) -> str:
    pairs = [(key, escape_bytes(str(value))) for key, value in query.items() if value]
    return f"{route}?{urlencode(pairs)}" if pairs else route


def _sentence(message: str) -> Markup:
    """A message as HTML, with what it has in backquotes set as code."""
    parts = re.split(r"`([^`]+)`", without_flags(message))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


_TEMPLATES = Environment(
    loader=FileSystemLoader([Path(__file__).with_name("templates"), VIEWER_FOLDER]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["address"] = _address
_TEMPLATES.filters |= {
    "duration": duration,
    "size": size,
    "title_of": title_of,
    "as_typed": as_typed,
    "halves": cause_and_remedy,
    "sentence": _sentence,
    "count": "{:,}".format,
    "name": lambda path: Path(path).name,
    # Every disc's folder has the same name, and its titles share it.
    "job_name": lambda job: (
        Path(job.output if Path(job.source).name.upper() == DISC_FOLDER else job.source).name
    ),
    "clock": clock,
    "folder": lambda path: path.removesuffix(Path(path).name),
}
