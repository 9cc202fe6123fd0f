"""One request: who is asking, the cubes that they see, and where their work runs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from cubemine.cubes.cube import Cube
from cubemine.cubes.opening import open_cubes
from cubemine.cubes.results import Rows
from cubemine.sql.errors import CubemineError, EngineError, QueryError, RoleError, WarehouseError, suggest
from cubemine.web import questions
from cubemine.web.recent import RecentRows
from cubemine.web.replies import Format, download, refusal, reply, table
from cubemine.web.settings import Settings
from cubemine.web.tokens import TokensError
from cubemine.web.work import LINES, Progress, Workers

_QUERY_THREADS, _MINING_THREADS = 8, 2
_log = logging.getLogger("cubemine")
_bearer = HTTPBearer(auto_error=False, description="From `cubemine serve --new-token NAME`.")


class Site:
    """What all of a server's requests share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.quick = Workers(_QUERY_THREADS, settings.query_seconds)
        self.slow = Workers(_MINING_THREADS, settings.mining_seconds)
        self.recent = RecentRows()
        self._is_closed = not settings.is_local or settings.tokens_file is not None
        tokens = settings.tokens
        if self.needs_tokens and not tokens.holders():
            raise TokensError(
                f"This server needs tokens, and {tokens.path} has none. "
                "Make one with `cubemine serve --new-token NAME`."
            )

    @property
    def needs_tokens(self) -> bool:
        """Once it does it always will, so that losing the file opens nothing."""
        self._is_closed = self._is_closed or self.settings.tokens.path.exists()
        return self._is_closed


@dataclass
class Visit:
    site: Site
    request: Request
    name: str | None = None
    role: str | None = None
    progress: Progress = lambda doing, rows: None

    def cubes(self) -> dict[str, Cube]:
        return open_cubes(self.site.settings.warehouse, self.role)

    def cube(self, asked: questions.Slice) -> Cube:
        cubes = self.cubes()
        cube = cubes.get(asked.cube or ("" if len(cubes) != 1 else next(iter(cubes))))
        if cube is None:
            problem = f"There is no cube {asked.cube!r}." if asked.cube else "Name a `cube`."
            raise QueryError(f"{problem} {suggest(asked.cube or '', cubes)}")
        return cube.filtered(each.to_filter() for each in asked.where)

    def refuse_if_limited(self, what: str) -> None:
        cubes = self.cubes()
        if self.role and (not cubes or any(cube.is_limited for cube in cubes.values())):
            raise RoleError(f"The role {self.role!r} cannot see {what}.")

    async def answer(self, work: Callable[[], object], *, slow: bool = False) -> Response:
        """Do the work in a thread. What it returns is sent as JSON, unless it is a response already."""

        def respond(progress: Progress) -> Response:
            self.progress = progress
            try:
                progress("Reading the facts", 0)
                found = work()
            except CubemineError as error:
                return self._refusal(error)
            return found if isinstance(found, Response) else reply(found)

        workers = self.site.slow if slow else self.site.quick
        wants_json = self.request.query_params.get("format", "json") == "json"
        if wants_json and LINES in self.request.headers.get("accept", ""):
            return workers.stream(self.request, respond)
        return await workers.answer(self.request, respond)

    async def answer_with_rows(
        self, name: str, format: Format, limit: int, offset: int, rows: Callable[[int, int], Rows]
    ) -> Response:
        """One page as JSON, or all of them as a file. `rows` takes a limit and an offset."""
        if format == "json":
            return await self.answer(lambda: table(rows(limit, offset)))
        most = self.site.settings.download_rows
        return await self.answer(lambda: download(rows(most, 0), format, name, most), slow=True)

    def _refusal(self, error: CubemineError) -> Response:
        is_unreadable = isinstance(error, WarehouseError)
        status = 503 if is_unreadable else 403 if isinstance(error, RoleError) else 400
        if self.role and isinstance(error, WarehouseError | EngineError):
            # These may quote a path, a statement or a row that the role does not see.
            _log.error("%s", error)
            problem = "The warehouse cannot be read just now" if is_unreadable else "The query failed"
            return refusal(status, f"{problem}. The server's log says why.")
        return refusal(status, str(error))


async def _visit(
    request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Visit:
    site: Site = request.app.state.site
    if not site.needs_tokens:
        return Visit(site, request)
    try:
        found = site.settings.tokens.holder_of(credentials.credentials) if credentials else None
    except TokensError as error:
        _log.error("%s", error)
        raise HTTPException(503, "The server cannot read its tokens. Its log says why.") from None
    if not found:
        problem = "That token is unknown or was revoked." if credentials else "This server needs a token."
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
    return Visit(site, request, found[0], found[1].role)


Visiting = Annotated[Visit, Depends(_visit)]
