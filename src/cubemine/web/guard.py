"""Keep other web sites away from the server, and the page away from everything but the server."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cubemine.web.replies import refusal
from cubemine.web.settings import Settings, as_address, is_loopback

MOST_BODY_BYTES = 1_000_000


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, script_digest: str) -> None:
        """`script_digest` allows the page's one inline script, its import map."""
        self._app = app
        self._settings = settings
        self._headers = {
            "Content-Security-Policy": f"default-src 'none'; script-src 'self' '{script_digest}'; "
            "style-src 'self'; img-src 'self'; connect-src 'self'; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cross-Origin-Opener-Policy": "same-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_api = scope["path"].startswith("/api/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-store" if is_api else "no-cache"}
                MutableHeaders(scope=message).update(self._headers | caching)
            await send(message)

        app = self._refusal(Headers(scope=scope), is_api=is_api) or self._app
        return await app(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, *, is_api: bool) -> Response | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return refusal(403, "The server does not go by that name. Start it with --allow-host NAME.")
        is_foreign = headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        )
        # A link from elsewhere may open the page, but only the page may call the API.
        if is_foreign or (is_api and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
            return refusal(403, "Requests from other web sites are refused.")
        if "transfer-encoding" in headers:
            return refusal(411, "Send the request with a Content-Length.")
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return refusal(413, f"A request may hold at most {MOST_BODY_BYTES:,} bytes.")
        return None

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but it cannot own an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or name in map(str.lower, (self._settings.host, *self._settings.allowed_hosts)):
            return True
        return not self._settings.is_local and as_address(name) is not None
