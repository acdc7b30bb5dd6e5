"""The routes. Their docstrings are the text of the OpenAPI description."""

import asyncio
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.exceptions import HTTPException

from cmrc import Answer, Documents, InputError, Problem, Reader, __version__, extract_text
from cmrc.service import schemas
from cmrc.service.limits import DOCUMENT_CHARACTERS, Limits
from cmrc.service.question_files import (
    JSON_LINES,
    MEDIA_TYPES,
    UNANSWERED_HEADER,
    WARNINGS_HEADER,
    FileJob,
    unpacked_size,
)
from cmrc.service.queues import WorkQueue
from cmrc.service.responses import Json, fields_of, to_json
from cmrc.service.uploads import check_size

_REFUSALS: dict[int | str, str] = {
    400: "The request is malformed, or asks what the system cannot do.",
    401: "The service has a token, and the request lacks it.",
    403: "The Host or the Origin is foreign.",
    408: "The body arrived too slowly.",
    413: "The body, or a text in it, is over its limit.",
    429: "The queue is full. `Retry-After` says when to try again.",
    "4XX": "Any other refusal.",  # with this, FastAPI lists no 422, which is never sent
    503: "The system is still loading.",
}
_TEXT = {"schema": {"type": "string"}}
_ANSWER_FILE = {
    "description": "The answer file, or the stream that ends with it.",
    "content": {**dict.fromkeys([*MEDIA_TYPES.values(), JSON_LINES], _TEXT), Json.media_type: {}},
    "headers": {
        WARNINGS_HEADER: {
            "description": "How many warnings the stream would have listed.",
            "schema": {"type": "integer"},
        },
        UNANSWERED_HEADER: {
            "description": "How many questions a fault has left unanswered.",
            "schema": {"type": "integer"},
        },
    },
}
_FILE = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


@dataclass(frozen=True)
class Served:
    reader: Reader
    documents: Documents | None = None


class Service:
    """What the routes share. Files have a queue of their own, so no question waits for one."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.questions = WorkQueue(limits.workers, limits.waiting_requests, "requests")
        self.files = WorkQueue(1, limits.waiting_files, "files")  # one file uses every core
        self.served: Served | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self.questions.accepted or self.files.accepted)

    def ready(self) -> Served:
        if self.served is None:
            cause = "the system is still loading. Try again once /health says that it is ready."
            raise HTTPException(503, Problem(cause, code="loading"), {"Retry-After": "1"})
        return self.served


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _refusals(*statuses: int | str, model: type = schemas.Error) -> dict[int | str, dict[str, Any]]:
    return {s: {"model": model, "description": _REFUSALS[s]} for s in statuses or _REFUSALS}


def _require_claims(reader: Reader) -> None:
    if "claims" not in reader.tasks:
        raise InputError(
            f"{reader.name} cannot check claims. Serve the system large, which can.",
            code="cannot_claims",
            system=reader.name,
        )


def _check_documents(documents: list[schemas.Document] | None) -> None:
    if sum(len(document.text) for document in documents or ()) > DOCUMENT_CHARACTERS:
        cause = (
            f"documents have over {DOCUMENT_CHARACTERS:,} characters in all. "
            "Send fewer, or serve them with --documents."
        )
        raise HTTPException(413, Problem(cause, code="long_text", most=DOCUMENT_CHARACTERS))


def _answer(served: Served, asked: schemas.AnswerRequest) -> Answer:
    source = served.documents if asked.passage is None else asked.passage
    if asked.documents is not None:
        if asked.passage is not None:
            raise InputError(
                "there is a passage, and documents too. Send one or the other.", code="bad_request"
            )
        source = Documents(list(map(dict, asked.documents)))
    if source is None:
        raise InputError(
            "passage is missing. Add it, or send or serve documents.", code="no_documents"
        )
    return served.reader.answer(source, **asked.model_dump(exclude={"passage", "documents"}))


async def _uploaded_file(request: Request) -> bytes:
    most = _service(request).limits.file_bytes
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError(
            "the body is a form. Send the file itself, as curl --data-binary does.",
            code="bad_request",
        )
    content = await request.body()
    check_size(await asyncio.to_thread(unpacked_size, content, most), most, "the unpacked file")
    return content


router = APIRouter()


@router.post("/answer", response_model=Answer, responses=_refusals())
async def answer(asked: schemas.AnswerRequest, request: Request) -> Response:
    """Answer from a passage or documents, as `cmrc ask --json` does. Offsets count code points."""
    service = _service(request)
    _check_documents(asked.documents)
    work = partial(_answer, service.ready(), asked)
    return Json(asdict(await service.questions.run(request, work)))


@router.post("/verify", response_model=schemas.VerifyResponse, responses=_refusals())
async def verify(asked: schemas.VerifyRequest, request: Request) -> Response:
    """Check a claim against the request's documents, or else against the served ones."""
    service = _service(request)
    served = service.ready()
    _check_documents(asked.documents)
    _require_claims(served.reader)
    # As mappings, and never as strings, which the reader would take for paths.
    documents = served.documents if asked.documents is None else list(map(dict, asked.documents))
    if documents is None:
        raise InputError(
            "there are no documents. Send some, or serve them with --documents.",
            code="no_documents",
        )
    work = partial(served.reader.verify, asked.claim, documents)
    verdict = await service.questions.run(request, work)
    return Json(asdict(verdict) | {"system": served.reader.name})


@router.post("/extract", response_model=schemas.ExtractResponse, responses=_refusals())
async def extract(asked: schemas.ExtractRequest, request: Request) -> Response:
    """Find all that a schema names, as `cmrc extract` does. Offsets count code points."""
    service = _service(request)
    reader = service.ready().reader
    found = await service.questions.run(request, partial(reader.extract, asked.text, asked.wanted))
    return Json({**found, "system": reader.name})


@router.post(
    "/predict",
    response_model=schemas.PredictResponse,
    responses=_refusals(model=schemas.PredictError),
)
async def predict(asked: schemas.PredictRequest, request: Request) -> Response:
    """Check claims against the served documents, as FEVER 2.0 calls a system."""
    service = _service(request)
    served = service.ready()
    _require_claims(served.reader)
    if (documents := served.documents) is None:
        raise InputError("there are no documents. Serve them with --documents.")
    given = (await request.json())["instances"]
    try:
        to_json(given)
    except (ValueError, RecursionError):
        raise InputError("instances cannot be echoed. Leave out NaN and deep nesting.") from None

    def prediction(index: int) -> dict[str, object]:
        instance = asked.instances[index]
        try:
            verdict = served.reader.verify(instance.claim, documents)
        except InputError as error:
            raise InputError(f"instances[{index}]: {error}") from None
        return {
            "predicted_label": verdict.label,
            "predicted_evidence": [(one.document, one.sentence) for one in verdict.evidence],
            "request_instance": dict(instance) if type(given[index]) is str else given[index],
        }

    works = (partial(prediction, index) for index in range(len(given)))
    predictions = await service.questions.run_all(request, works)
    return Json({"result": "success", "data": {"predictions": predictions}})


@router.post(
    "/answer-file",
    response_class=Response,
    responses={200: _ANSWER_FILE, **_refusals()},
    openapi_extra={"requestBody": _FILE},
)
async def answer_file(
    request: Request,
    strict: Annotated[bool, Query(description="Refuse a fault in any question.")] = False,
    unit: Annotated[schemas.Unit | None, Query(description=schemas.UNIT)] = None,
) -> Response:
    """Answer the question file that is the body, as `cmrc predict` does.

    With `Accept: application/x-ndjson`, the response is lines of JSON with `done` and `total`.
    The last also has the number `answered`, the answer file's `content` and `suffix`, whether it
    is in `base64`, `warnings`, the same as `faults` with their codes, and `system`. After a
    failure, it has only `detail`, `code` and `values`.
    """
    service = _service(request)
    reader = service.ready().reader
    content = await _uploaded_file(request)
    job = FileJob(service.files, request, reader, content, strict, unit)
    return await (job.streamed if JSON_LINES in request.headers.get("accept", "") else job.whole)()


@router.post(
    "/text",
    response_model=schemas.TextResponse,
    responses=_refusals(400, 401, 403, 408, 413, 429, "4XX"),
    openapi_extra={"requestBody": _FILE},
)
async def text(
    request: Request, name: Annotated[str, Query(description=schemas.NAME)] = ""
) -> Response:
    """Give the text of the plain, Word, PDF, HTML or Markdown file that is the body.

    It needs no system, so it works while one is loading.
    """
    faults: list[Problem] = []
    work = partial(extract_text, await _uploaded_file(request), name=name, on_fault=faults.append)
    found = await _service(request).questions.run(request, work)
    return Json({"text": found, "faults": list(map(fields_of, faults))})


@router.get("/health", responses=_refusals(401, 403, 503))
async def health(request: Request) -> schemas.Health:
    """Say that the system is ready, what it can do, and the limits. It waits in no queue."""
    service = _service(request)
    served = service.ready()
    return schemas.Health(
        status="ready",
        version=__version__,
        system=served.reader.name,
        tasks=sorted(served.reader.tasks),
        documents=len(served.documents or ()),
        limits=schemas.StatedLimits(**asdict(service.limits)),
    )
