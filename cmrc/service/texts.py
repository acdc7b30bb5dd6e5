"""The route that gives the text of an uploaded document."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from cmrc import InputError, Problem, extract_text
from cmrc.service.question_files import unpacked_size
from cmrc.service.responses import Json, fields_of
from cmrc.service.routes import _QUESTION_FILE, _refusals, _service
from cmrc.service.schemas import Error
from cmrc.service.uploads import check_size

_NAME = "The file's name, whose suffix tells Markdown from plain text. Without it, content does."


router = APIRouter()


class Text(BaseModel):
    text: str
    faults: list[Error] = Field([], description="Only if some of the file could not be read.")


@router.post(
    "/text",
    response_model=Text,
    responses=_refusals(400, 401, 403, 408, 413, 429, "4XX"),
    openapi_extra={"requestBody": _QUESTION_FILE},
)
async def text(request: Request, name: Annotated[str, Query(description=_NAME)] = "") -> Response:
    """Give the text of the plain, Word, PDF, HTML or Markdown file that is the body.

    It needs no system, so it works while one is loading.
    """
    service = _service(request)
    most = service.limits.file_bytes
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError(
            "the body is a form. Send the file itself, as curl --data-binary does.",
            code="bad_request",
        )
    content = await request.body()
    check_size(await asyncio.to_thread(unpacked_size, content, most), most, "the unpacked file")
    faults: list[Problem] = []
    work = partial(extract_text, content, name=name, on_fault=faults.append)
    found = {"text": await service.questions.run(request, work)}
    return Json({**found, "faults": list(map(fields_of, faults))} if faults else found)
