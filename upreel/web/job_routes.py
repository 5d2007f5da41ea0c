"""The API for jobs and the fleet."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from pydantic import Field

from upreel.service.dashboard.order import Order, Proposal
from upreel.service.dashboard.queue import Acted, Action, JobPage, Submitted
from upreel.service.dashboard.studio import BeforeAndAfter
from upreel.service.views import FleetView, JobDetails, JobView, WorkerView
from upreel.states import JobState, Priority
from upreel.web.file_routes import (
    JPEG,
    NO_CONFLICTS,
    Body,
    Choice,
    Client,
    PageNumber,
    PageSize,
    Seconds,
    page_slice,
)
from upreel.web.responses import Json, Served, Text

router = APIRouter(dependencies=[NO_CONFLICTS])

Search = Annotated[Text, Query(max_length=200, description="Words of the source's path, or an id's start.")]
_ANY_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}
_MP4: dict[int | str, dict[str, Any]] = {200: {"content": {"video/mp4": {}}}}
_HTML: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {}}}}
# A report is a file in a user's folder, so it is shown without scripts and with no access to the page.
_REPORT_POLICY = (
    "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
)


class RetryRequest(Body):
    overwrite: bool = False


class JobsRequest(Choice):
    priority: Priority | None = Field(None, description="By default normal, or as an `upreel.toml` says.")


class PriorityRequest(Body):
    priority: Priority


class PauseRequest(Body):
    paused: bool


class MomentRequest(Body):
    name: Text | None = Field(None, description="Of a part. By default, the first.")
    seconds: Seconds | None = Field(None, description="By default, a third of the way in.")
    loop: bool = False
    client: Client = None


class Matching(Body):
    state: tuple[JobState, ...] = ()
    search: Search = ""


@router.get("/jobs", response_model=JobPage)
def list_jobs(
    served: Served,
    state: Annotated[tuple[JobState, ...], Query()] = (),
    search: Search = "",
    page: PageNumber = 1,
    page_size: PageSize = 50,
) -> Json:
    """Live jobs in the order of their turns, then the others, the last to end first."""
    return Json(served.queue.search(state, search, page_slice(page, page_size)))


@router.post("/jobs", response_model=Submitted)
def add_jobs(served: Served, body: JobsRequest) -> Json:
    """Queue a job for each video. Work that is begun or done gives its existing job."""
    return Json(served.queue.submit(_order(served, body)))


@router.post("/command", response_model=Proposal)
def write_command(served: Served, body: JobsRequest) -> Json:
    """The command line that would add the same jobs, and what would come of it. It changes nothing."""
    return Json(_order(served, body).proposal())


def _order(served: Served, body: JobsRequest) -> Order:
    return served.queue.order(body.paths, body.options, overwrite=body.overwrite, priority=body.priority)


@router.post("/queue/{action}", response_model=Acted)
def act_on_all(served: Served, action: Action, body: Matching) -> Json:
    """Act on every job that matches, and that the action suits. `run-here` takes jobs from the workers."""
    return Json(served.queue.act_on_all(action, body.state, body.search))


@router.get("/jobs/{id}", response_model=JobDetails)
def get_job(served: Served, id: Text) -> Json:
    """A job with its options and steps, as `upreel status JOB --json` gives it."""
    return Json(served.queue.details(id))


@router.post("/jobs/{id}/cancel", response_model=JobView)
def cancel_job(served: Served, id: Text) -> Json:
    """Stop a job, keeping its finished segments."""
    return Json(served.queue.cancel(id))


@router.post("/jobs/{id}/retry", response_model=JobView)
def retry_job(served: Served, id: Text, body: RetryRequest | None = None) -> Json:
    """Queue a failed or cancelled job again."""
    return Json(served.queue.retry(id, overwrite=bool(body and body.overwrite)))


@router.put("/jobs/{id}/priority", response_model=JobView)
def set_priority(served: Served, id: Text, body: PriorityRequest) -> Json:
    """Move a live job ahead of others, or behind them."""
    return Json(served.queue.set_priority(id, body.priority))


@router.get("/jobs/{id}/thumbnail", response_class=Response, responses=JPEG)
def get_latest_frame(served: Served, id: Text) -> Response:
    """A small picture of a running job's latest frame."""
    return Response(served.queue.thumbnail(id), media_type="image/jpeg")


@router.post("/jobs/{id}/moment", response_model=BeforeAndAfter)
def compare_moment(served: Served, id: Text, body: MomentRequest) -> Json:
    """One moment of a finished job's output, beside its source."""
    job = served.queue.job(id)
    return Json(served.results.compare(job, body.name, body.seconds, loop=body.loop, client=body.client))


@router.get("/jobs/{id}/play", response_class=Response, responses=_MP4)
def play(served: Served, id: Text, name: Text | None = None, seconds: Seconds = 0) -> Response:
    """A finished job's source and output side by side from that time on, encoded as they are fetched."""
    return StreamingResponse(served.results.play(served.queue.job(id), name, seconds), media_type="video/mp4")


@router.get("/jobs/{id}/download", response_class=Response, responses=_ANY_FILE)
def download_output(served: Served, id: Text, name: Text | None = None) -> Response:
    """A finished job's output or, by its `name`, a file that the job wrote beside it."""
    file = served.results.download(served.queue.job(id), name)
    name = file.name.encode(errors="replace").decode()
    return FileResponse(file, filename=name, media_type="application/octet-stream")


@router.get("/jobs/{id}/report", response_class=Response, responses=_HTML)
def get_report(served: Served, id: Text, scheme: Literal["light", "dark"] | None = None) -> Response:
    """The report of a finished job that was asked for one."""
    style = f"<style>:root {{ color-scheme: {scheme}; }}</style>" if scheme else ""
    content = served.results.report(served.queue.job(id)).read_bytes() + style.encode()
    return HTMLResponse(content, headers={"content-security-policy": _REPORT_POLICY})


@router.get("/fleet", response_model=FleetView)
def get_fleet(served: Served) -> Json:
    """Counts of jobs and workers, the rate, and the time left."""
    return Json(served.queue.status().summary())


@router.put("/fleet/paused", response_model=FleetView)
def set_paused(served: Served, body: PauseRequest) -> Json:
    """While the queue is paused, running steps finish and no others start."""
    served.queue.set_paused(body.paused)
    return get_fleet(served)


@router.get("/workers", response_model=list[WorkerView])
def list_workers(served: Served) -> Json:
    """As `upreel status --workers --json`."""
    return Json(served.queue.status().workers())
