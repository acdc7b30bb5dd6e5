"""Answer an uploaded question file, as one response or as a stream of its progress."""

import asyncio
import base64
import gzip
import io
import zipfile
import zlib
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse

from cmrc import InputError, Problem, Reader
from cmrc.service.logs import FAILED, log_failure
from cmrc.service.places import with_place
from cmrc.service.queues import WorkQueue
from cmrc.service.responses import fields_of, to_json
from cmrc.service.schemas import Unit

JSON_LINES = "application/x-ndjson"
MEDIA_TYPES = {
    ".txt": "text/plain",
    ".csv": "text/csv",
    ".json": "application/json",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
WARNINGS_HEADER = "Cmrc-Warnings"
UNANSWERED_HEADER = "Cmrc-Unanswered"
_REPORT_SECONDS = 0.2
_UNBUFFERED = {"X-Accel-Buffering": "no"}  # or nginx would hold the progress back


def unpacked_size(content: bytes, most: int) -> int:
    """Counted to just over `most`. Damage is left for the reader to explain."""
    size = 0
    with suppress(OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile):
        if content.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(content)) as stream:
                while size <= most and (chunk := stream.read(1 << 20)):
                    size += len(chunk)
        elif content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                size = sum(member.file_size for member in archive.infolist())
    return size


class FileJob:
    """The worker only notes its progress, so a client that reads slowly never holds it up."""

    def __init__(
        self,
        queue: WorkQueue,
        request: Request,
        reader: Reader,
        content: bytes,
        strict: bool,
        unit: Unit | None,
    ) -> None:
        self._system = reader.name
        self._progress: dict[str, int] | None = None
        self._warnings: list[Problem] = []
        self._is_over = False
        on_fault = None if strict else self._warnings.append

        def work() -> tuple[bytes, str]:
            try:
                return reader.answer_file(
                    content, unit=unit, on_progress=self._advance, on_fault=on_fault
                )
            except InputError as error:
                raise InputError(with_place(error.problem)) from None

        self._task = asyncio.create_task(queue.run(request, work))
        self._task.add_done_callback(self._end)

    def _advance(self, done: int, total: int) -> None:
        if self._is_over:
            raise ClientDisconnect
        self._progress = {"done": done, "total": total}

    def _end(self, task: asyncio.Task[tuple[bytes, str]]) -> None:
        self._is_over = True
        if not task.cancelled():
            task.exception()  # or, if the client has gone, asyncio would log its message

    async def _is_running(self) -> bool:
        done, _ = await asyncio.wait([self._task], timeout=_REPORT_SECONDS)
        return not done

    def _unanswered(self) -> int:
        return sum("unanswered" in warning.values for warning in self._warnings)

    async def whole(self) -> Response:
        answers, suffix = await self._task
        headers = {
            "Content-Disposition": f'attachment; filename="answers{suffix}"',
            WARNINGS_HEADER: str(len(self._warnings)),
            UNANSWERED_HEADER: str(self._unanswered()),
        }
        return Response(answers, headers=headers, media_type=MEDIA_TYPES[suffix])

    async def streamed(self) -> Response:
        """Start once the file has been checked, so that a bad one still gets its status."""
        while self._progress is None:
            if not await self._is_running():
                self._task.result()
                break
        return StreamingResponse(self._lines(), headers=_UNBUFFERED, media_type=JSON_LINES)

    async def _lines(self) -> AsyncIterator[bytes]:
        yield to_json(reported := self._progress) + b"\n"
        while await self._is_running():
            if self._progress != reported:
                yield to_json(reported := self._progress) + b"\n"
        yield await asyncio.to_thread(lambda: to_json(self._outcome()) + b"\n")

    def _outcome(self) -> dict[str, object]:
        try:
            answers, suffix = self._task.result()
        except InputError as error:
            return fields_of(error.problem)
        except ClientDisconnect:
            return {}  # nobody reads it
        except Exception as error:
            log_failure(error)
            return fields_of(FAILED)
        progress, is_binary = self._progress or {"done": 0}, suffix == ".xlsx"
        return {
            **progress,
            "answered": progress["done"] - self._unanswered(),
            "content": (base64.b64encode(answers) if is_binary else answers).decode(),
            "base64": is_binary,
            "suffix": suffix,
            "warnings": self._warnings,
            "faults": [fields_of(with_place(warning)) for warning in self._warnings],
            "system": self._system,
        }
