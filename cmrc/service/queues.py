"""A bounded queue before a few threads, which keeps the reader off the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from cmrc import Problem

Result = TypeVar("Result")


async def _disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class WorkQueue:
    def __init__(self, workers: int, most_waiting: int, what: str) -> None:
        self._pool = ThreadPoolExecutor(workers)
        self._workers, self._most_waiting, self._what = workers, most_waiting, what
        self.accepted = 0  # requests that are waiting or being answered

    def _submit(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        # The pool keeps cancelled work until its turn comes, and must not keep its text too.
        held = [work]
        future = asyncio.wrap_future(self._pool.submit(lambda: held.pop()()))
        future.add_done_callback(lambda _: held.clear())
        return future

    async def run(self, request: Request, work: Callable[[], Result]) -> Result:
        (result,) = await self.run_all(request, [work])
        return result

    async def run_all(
        self, request: Request, works: Iterable[Callable[[], Result]]
    ) -> list[Result]:
        """Submit a few at a time, so that other requests get turns. Stop if the client goes."""
        if self.accepted >= self._workers + self._most_waiting:
            cause = f"the queue of {self._most_waiting} {self._what} is full. Try again soon."
            raise HTTPException(429, Problem(cause, code="busy"), {"Retry-After": "1"})
        self.accepted += 1
        gone = asyncio.create_task(_disconnected(request))
        pending: deque[asyncio.Future[Result]] = deque()
        results = []

        async def take_first() -> None:
            either: list[asyncio.Future[Any]] = [pending[0], gone]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if gone.done():
                raise ClientDisconnect
            results.append(pending.popleft().result())

        try:
            for work in works:
                pending.append(self._submit(work))
                if len(pending) == self._workers:
                    await take_first()
            while pending:
                await take_first()
            return results
        finally:
            self.accepted -= 1
            gone.cancel()
            for future in pending:
                future.cancel()
