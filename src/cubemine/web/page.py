"""The page's files. All come from this package and its dependencies, so it needs no other network."""

import base64
import hashlib
import mimetypes
import re
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

STATIC = Path(__file__).with_name("static")

router = APIRouter(include_in_schema=False)

# Windows may have it registered as plain text, which a browser will not run as a module.
mimetypes.add_type("text/javascript", ".js")


@cache
def _html() -> str:
    return (STATIC / "index.html").read_text(encoding="utf-8")


def import_map_digest() -> str:
    (text,) = re.findall(r'<script type="importmap">(.*?)</script>', _html(), re.DOTALL)
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


@cache
def vega_script() -> tuple[bytes, str]:
    """Vega, Vega-Lite and vega-embed in one script, with its digest. It takes a second to make."""
    import vl_convert

    script = vl_convert.javascript_bundle().encode()  # type: ignore[call-arg]
    return script, f'"{hashlib.sha256(script).hexdigest()}"'


@router.get("/")
@router.get("/loads")
@router.get("/docs")
async def page() -> Response:
    return HTMLResponse(_html())


@router.get("/vega.js")
def vega(request: Request) -> Response:
    script, tag = vega_script()
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304)
    return Response(script, headers={"ETag": tag}, media_type="text/javascript")
