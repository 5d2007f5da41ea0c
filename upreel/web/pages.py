"""The four screens, and the API's reference. Each has an address that holds all of its state."""

from collections import defaultdict
from math import ceil
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from upreel.options import OPTION_SPECS, SHOT_OPTIONS
from upreel.options.spec import OptionSpec
from upreel.presets import BUILT_IN, presets
from upreel.repairs.registry import PICTURE_REPAIRS, REPAIRS
from upreel.service.dashboard.folders import NOT_OFFERED
from upreel.service.dashboard.queue import ACTS_ON
from upreel.service.dashboard.words import ABOUT_PRESETS, UP_FRONT, typed_in_full
from upreel.service.models import model_names
from upreel.states import PRIORITIES, JobState
from upreel.web.file_routes import MOST_PATHS, PageNumber, page_slice
from upreel.web.job_routes import Search
from upreel.web.responses import Served, Text, page

router = APIRouter(include_in_schema=False)

_FILES_PER_PAGE, _JOBS_PER_PAGE = 60, 50
_SET_ELSEWHERE = {"suggest", "shot", "part"}
"""By the choice of a preset, and on the timeline."""

Page = Annotated[PageNumber, Query(alias="page")]


@router.get("/")
def files(served: Served, path: Text | None = None, number: Page = 1) -> HTMLResponse:
    listing = served.library.listing(path, page_slice(number, _FILES_PER_PAGE))
    return page("files.html", listing=listing, number=number, pages=ceil(listing.total / _FILES_PER_PAGE))


@router.get("/tune")
def tune(served: Served, path: Annotated[list[Text], Query(max_length=MOST_PATHS - 1)]) -> HTMLResponse:
    more: dict[str, list[OptionSpec]] = defaultdict(list)
    for spec in OPTION_SPECS.values():
        if spec.name not in UP_FRONT.keys() | NOT_OFFERED | _SET_ELSEWHERE:
            more[spec.group].append(spec)
    return page(
        "tune.html",
        chosen=(chosen := served.library.chosen(path)),
        above=served.library.above(chosen[0]),
        presets={
            name: {
                "options": typed_in_full(options),
                "about": ABOUT_PRESETS.get(name) if options is BUILT_IN.get(name) else None,
            }
            for name, options in presets().items()
        },
        specs=OPTION_SPECS,
        up_front=UP_FRONT,
        for_a_shot=SHOT_OPTIONS,
        more=more,
        models=model_names(),
        repairs=list(REPAIRS),
        picture_repairs=list(PICTURE_REPAIRS),
    )


@router.get("/queue")
def queue(
    served: Served, state: JobState | Literal[""] = "", search: Search = "", number: Page = 1
) -> HTMLResponse:
    status = served.queue.status()
    found = served.queue.search([state] if state else [], search, page_slice(number, _JOBS_PER_PAGE))
    return page(
        "queue.html",
        fleet=status.summary(),
        workers=[worker for worker in status.workers() if worker.state != "stopped" or worker.error],
        found=found,
        state=state,
        search=search,
        number=number,
        pages=ceil(found.total / _JOBS_PER_PAGE),
        local=served.local,
        is_served=served.queue.is_served,
        priorities=PRIORITIES,
        acts_on=ACTS_ON,
        for_workers=served.local and status.reports.has_work_for_workers(),
    )


@router.get("/jobs/{id}")
def job(served: Served, id: Text) -> HTMLResponse:
    job = served.queue.job(id)
    return page(
        "job.html",
        job=served.queue.details(id),
        files=served.results.files(job),
        settings=served.queue.settings(job),
        priorities=PRIORITIES,
        local=served.local,
    )


@router.get("/api/v1/docs")
def reference(request: Request) -> HTMLResponse:
    """FastAPI's own page would load its scripts from another host."""
    return page("reference.html", api=request.app.openapi())
