"""Writing the three files of a report, once every output has been verified."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from upreel.file_kinds import report_names
from upreel.pipeline.outputs import Assembly
from upreel.pipeline.report.facts import gather_report
from upreel.pipeline.report.pictures import Pair, before_and_after
from upreel.plan.report import Report, write_manifest
from upreel.review import clock


def write_report(assembly: Assembly, main: Path, checks: Mapping[Path, list[str]]) -> None:
    """`checks` has each output, and what was checked of it. The report is named after `main`."""
    manifest, as_json, page = map(main.with_name, report_names(main.name, assembly.options))
    report = gather_report(assembly, checks)
    as_json.write_bytes(json.dumps(report.model_dump(), indent=2).encode() + b"\n")
    # A file name that is not UTF-8 cannot be shown as it is.
    page.write_bytes(_page(report, before_and_after(assembly)).encode(errors="replace"))
    hashes = {name: sha256 for output in report.outputs for name, sha256 in output.hashes.items()}
    hashes |= {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in (as_json, page)}
    manifest.write_bytes(write_manifest(hashes))


def _in_the_past(words: str) -> str:
    """A plan says what will be done, and a report what was."""
    words = re.sub(r"(s|they) will be\b", r"\1 were", words.replace("will become", "became"))
    return words.replace("will be", "was")


def _page(report: Report, pairs: list[Pair]) -> str:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    templates.filters["clock"] = clock
    templates.filters["in_the_past"] = _in_the_past
    templates.filters["moment"] = lambda iso: f"{datetime.fromisoformat(iso):%d %B %Y at %H:%M} UTC".lstrip(
        "0"
    )
    templates.filters["jpeg_url"] = lambda jpeg: f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return templates.get_template("page.html").render(report=report, pairs=pairs)
