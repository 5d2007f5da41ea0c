"""The API for sources and settings: browsing, inspecting, previewing, estimating, and presets."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from upreel.options import OPTION_SPECS, without_conflicts
from upreel.options.spec import OptionSpec
from upreel.presets import delete_preset, named_as_fields, presets
from upreel.service.dashboard.costs import Cost
from upreel.service.dashboard.library import Listing, VideoFacts
from upreel.service.dashboard.studio import BeforeAndAfter, Findings
from upreel.service.dashboard.timeline import Outline
from upreel.service.preview.page import Sound
from upreel.web.responses import Json, Served, Text

MOST_PER_PAGE = 200
MOST_PATHS = 500


async def _refuse_conflicts(request: Request) -> None:
    """JSON may hold a key twice, and its parser would silently keep the last."""
    with suppress(ValueError):  # FastAPI reports a body that is not JSON.
        json.loads(await request.body(), object_pairs_hook=without_conflicts)


NO_CONFLICTS = Depends(_refuse_conflicts)
router = APIRouter(dependencies=[NO_CONFLICTS])

PageNumber = Annotated[int, Query(ge=1, le=10**6)]
PageSize = Annotated[int, Query(ge=1, le=MOST_PER_PAGE)]
Seconds = Annotated[float, Field(ge=0, le=10**6)]
Client = Annotated[
    Text | None, Field(description="Any name. A newer request with the same name replaces this one.")
]
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


def page_slice(number: int, size: int) -> slice:
    return slice((number - 1) * size, number * size)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Settings(Body):
    options: dict[Text, bool | int | float | Text | list[Text]] = Field(
        {}, description="Named as in `/options`, with values as they are typed after a flag; or `preset`."
    )


class Choice(Settings):
    paths: list[Text] = Field(min_length=1, max_length=MOST_PATHS, description="Videos, or folders of them.")
    overwrite: bool = False


class EstimateRequest(Choice):
    client: Client = None


class InspectRequest(Settings):
    path: Text
    client: Client = None


class SoundRequest(InspectRequest):
    seconds: Seconds = 0


class PreviewRequest(SoundRequest):
    loop: bool = Field(False, description="Give a few frames instead of one.")
    explain: bool = Field(False, description="Also say what the options will do, for which it is inspected.")


class Stretches(Body):
    path: Text
    disc_title: int | None = Field(None, ge=1, le=99)
    shot: list[dict[Text, float | Text]]
    part: list[dict[Text, float | Text]]


@router.get("/files", response_model=Listing)
def list_files(
    served: Served, path: Text | None = None, page: PageNumber = 1, page_size: PageSize = 60
) -> Json:
    """One page of a folder's subfolders and videos. With no path, it starts from the served folders."""
    return Json(served.library.listing(path, page_slice(page, page_size)))


@router.get("/files/facts", response_model=VideoFacts)
def get_file_facts(served: Served, path: Text) -> Json:
    """A video's size, and the length that its header gives."""
    return Json(served.library.facts(path))


@router.get("/files/thumbnail", response_class=Response, responses=JPEG)
def get_file_thumbnail(served: Served, path: Text) -> Response:
    """A small picture from a video."""
    return Response(served.library.thumbnail(path), media_type="image/jpeg")


@router.post("/inspect", response_model=Findings)
def inspect(served: Served, body: InspectRequest) -> Json:
    """What `upreel inspect --json` says of a video or, if it is long, of a sample of it."""
    return Json(served.studio.inspect(body.path, body.options, body.client))


@router.post("/preview", response_model=BeforeAndAfter)
def preview(served: Served, body: PreviewRequest) -> Json:
    """One moment of a video, before and after."""
    return Json(
        served.studio.preview(
            body.path, body.options, body.seconds, loop=body.loop, explain=body.explain, client=body.client
        )
    )


@router.post("/sound", response_model=list[Sound])
def listen(served: Served, body: SoundRequest) -> Json:
    """Ten seconds before and after, of each sound track that would be mended."""
    return Json(served.studio.listen(body.path, body.options, body.seconds, body.client))


@router.post("/outline", response_model=Outline)
def outline(served: Served, body: InspectRequest) -> Json:
    """A video's shots, blanks and parts. All of it is read."""
    return Json(served.timelines.outline(body.path, body.options, body.client))


@router.put("/files/stretches", response_model=str)
def save_stretches(served: Served, body: Stretches) -> Json:
    """Replace the `shot` and `part` tables in the TOML file beside a video, and give that file's path."""
    return Json(served.timelines.save(body.path, body.disc_title, shot=body.shot, part=body.part))


@router.post("/estimate", response_model=Cost)
def estimate(served: Served, body: EstimateRequest) -> Json:
    """The time and disk space that some videos will need, from short trials."""
    order = served.queue.order(body.paths, body.options, overwrite=body.overwrite)
    return Json(served.studio.estimate(order, body.client))


@router.post("/abandon", status_code=204)
def abandon(served: Served, client: Text) -> None:
    """Stop whatever is being worked out for a client."""
    served.abandon(client)


@router.get("/options", response_model=list[OptionSpec])
def list_options() -> Json:
    """Every option of a job."""
    return Json([asdict(spec) for spec in OPTION_SPECS.values()])


@router.get("/presets", response_model=dict[str, dict[str, Any]])
def list_presets() -> Json:
    """The options that each preset sets."""
    return Json({name: named_as_fields(options) for name, options in presets().items()})


@router.put("/presets/{name:path}", status_code=204)
def save_preset(served: Served, name: Text, body: Settings) -> None:
    """Add a preset to `presets.toml`, or replace one that is there."""
    served.save_preset(name, body.options)


@router.delete("/presets/{name:path}", status_code=204)
def remove_preset(name: Text) -> None:
    """Take one of your own presets out of `presets.toml`."""
    delete_preset(name)
