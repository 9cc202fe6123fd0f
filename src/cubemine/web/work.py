"""Run a request's work in a thread, and stop it when its time is up or its client has gone."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from cubemine.cubes.results import json_value
from cubemine.sql import Limit
from cubemine.web.replies import refusal

Progress = Callable[[str, int], None]
Work = Callable[[Progress], Response]

LINES = "application/x-ndjson"
_REPORT_SECONDS = 0.25
_log = logging.getLogger("cubemine")


class Workers:
    """Threads for one kind of work, so that long mining cannot keep clicks waiting."""

    def __init__(self, threads: int, seconds: float) -> None:
        self._pool = ThreadPoolExecutor(threads, "cubemine-request")
        self._seconds = seconds

    async def answer(self, request: Request, work: Work) -> Response:
        *_, response = [each async for each in self._watch(request, work)]
        assert isinstance(response, Response)
        return response

    def stream(self, request: Request, work: Work) -> Response:
        """A line of JSON for each report of progress, and then one with the status and the answer."""

        async def lines() -> AsyncIterator[bytes]:
            async for each in self._watch(request, work):
                if isinstance(each, str):
                    yield json_value({"progress": each}).encode() + b"\n"
                else:
                    yield b'{"status": %d, "body": %b}\n' % (each.status_code, bytes(each.body))

        return StreamingResponse(lines(), media_type=LINES)

    async def _watch(self, request: Request, work: Work) -> AsyncIterator[str | Response]:
        """What is going on, now and then, and at last the answer. Waiting for a thread counts as time."""
        limit, doing, deadline = Limit(), "Waiting for other work to end", time.monotonic() + self._seconds

        def report(step: str, _rows: int) -> None:
            nonlocal doing
            limit.check()
            doing = step

        def run() -> Response:
            try:
                with limit:
                    return work(report)
            except Exception:
                _log.exception("A request to %s failed.", request.url.path)
                return refusal(500, "The server failed. Its log says why.")

        running = asyncio.wrap_future(self._pool.submit(run))
        leaving = asyncio.ensure_future(_departure(request))
        either: list[asyncio.Future[Any]] = [running, leaving]
        try:
            while (left := deadline - time.monotonic()) > 0 and not leaving.done():
                timeout = min(left, _REPORT_SECONDS)
                await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if running.done():
                    yield running.result()
                    return
                yield doing
            yield refusal(504, f"The request took more than {self._seconds:g} s. Ask about a smaller slice.")
        finally:
            limit.cancel()
            running.cancel()
            leaving.cancel()


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
