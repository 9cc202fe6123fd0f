"""Put the routes together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cubemine.web import cube_routes, mining_routes, page, warehouse_routes
from cubemine.web.guard import Guard
from cubemine.web.replies import Refusal, refusal
from cubemine.web.settings import Settings
from cubemine.web.visits import Site

_ABOUT = """\
Requests hold names and values, never SQL. With tokens, send `Authorization: Bearer TOKEN`.

With `Accept: application/x-ndjson`, the reply is a line for each report of progress, and then one with \
`status` and `body`. Closing the connection cancels the work."""
_PROBLEMS_TOLD = 3


def create_app(settings: Settings) -> FastAPI:
    # FastAPI's own pages of docs fetch their scripts from the internet, so /docs is a view of our page.
    app = FastAPI(
        title="cubemine",
        version=version("cubemine"),
        description=_ABOUT,
        openapi_url="/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _refused, RequestValidationError: _malformed},
    )
    app.state.site = Site(settings)
    for routes in (cube_routes, mining_routes, warehouse_routes):
        app.include_router(routes.router, prefix="/api", responses={"4XX": {"model": Refusal}})
    app.include_router(page.router)
    app.mount("/static", StaticFiles(directory=page.STATIC))
    app.add_middleware(Guard, settings=settings, script_digest=page.import_map_digest())
    return app


async def _refused(_: Request, error: HTTPException) -> Response:
    response = refusal(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    problems = [
        f"{'.'.join(map(str, each['loc'][1:])) or 'The JSON body'}: {each['msg']}."
        for each in error.errors()[:_PROBLEMS_TOLD]
    ]
    return refusal(422, f"{' '.join(problems)} See /docs.")
