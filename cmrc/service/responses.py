"""JSON responses, and the one that each kind of bad request gets."""

import json
import reprlib
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from cmrc import InputError, Problem

_NOT_AN_OBJECT = "is not a JSON object. See /docs for its fields."
# By the type of pydantic's error. The fields are those of its context.
_PROBLEMS = {
    "missing": "is missing. Add it.",
    "extra_forbidden": "is not a field of this request. See /docs for those that are.",
    "string_type": "is not a string. Give it in quotes.",
    "string_unicode": "holds half of a surrogate pair. Give whole characters.",
    "int_type": "is not a whole number. Give one, without quotes.",
    "greater_than_equal": "is below {ge}. Raise it.",
    "list_type": "is not an array. Give its items in square brackets.",
    "model_type": _NOT_AN_OBJECT,
    "model_attributes_type": _NOT_AN_OBJECT,
    "string_too_long": "is over {max_length:,} characters long. Shorten it.",
    "too_long": "has over {max_length:,} items. Send them in several requests.",
}


def to_json(content: Any) -> bytes:
    """Chinese stays readable. Half of a surrogate pair, which a request may hold, is escaped."""
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode(
        errors="backslashreplace"
    )


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content)


def fields_of(problem: Problem) -> dict[str, Any]:
    return {"detail": str(problem), "code": problem.code, "values": problem.values}


def refusal(path: str, status: int, cause: str, headers: Mapping[str, str] | None = None) -> Json:
    """FEVER's route has its own layout."""
    fever = {"result": "error", "data": {"message": cause}}
    return Json(fever if path == "/predict" else fields_of(Problem(cause)), status, headers)


def _describe(error: Mapping[str, Any]) -> str:
    _, *steps = error["loc"]  # the first is "body" or "query"
    if error["type"] == "json_invalid":
        return f"the body is not JSON at character {steps[0]} ({error['ctx']['error']}). Mend it."
    if not steps and isinstance(error["input"], bytes):
        return "the body is not marked as JSON. Send it with Content-Type: application/json."
    if steps[-2:] == ["id", "str"]:  # the first of the two types that an id may have
        steps.pop()
    place = "".join(f"[{step}]" if type(step) is int else f".{step[:40]}" for step in steps)
    problem = _PROBLEMS.get(error["type"], "").format(**error.get("ctx", {}))
    problem = problem or f"is {reprlib.repr(error['input'])}. {error['msg']}."
    return f"{place[1:] or 'the body'} {problem}"


async def _invalid(request: Request, error: RequestValidationError) -> Json:
    first, path = error.errors()[0], request.scope["path"]
    is_too_large = first["type"].endswith("too_long") and path != "/predict"  # FEVER asks for 400
    if first["type"] == "string_unicode":
        problem = Problem(_describe(first), code="broken_character")
    elif first["type"] == "string_too_long":
        problem = Problem(_describe(first), code="long_text", most=first["ctx"]["max_length"])
    else:
        problem = Problem(_describe(first), code="bad_request")
    return refusal(path, 413 if is_too_large else 400, problem)


async def _unusable(request: Request, error: InputError) -> Json:
    return refusal(request.scope["path"], 400, error.problem)


async def _refused(request: Request, error: HTTPException) -> Json:
    cause = error.detail
    if error.status_code in (404, 405):
        cause = "there is no route with this path and method. See /docs for those that there are."
        cause = Problem(cause, code="bad_request")
    elif isinstance(error.__cause__, ValueError | RecursionError):  # from FastAPI's parser
        cause = "the body cannot be read as JSON. Send it in UTF-8, with the fields at /docs."
        cause = Problem(cause, code="bad_request")
    return refusal(request.scope["path"], error.status_code, cause, error.headers)


def add_error_handlers(app: FastAPI) -> None:
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(InputError)(_unusable)
    app.exception_handler(HTTPException)(_refused)
