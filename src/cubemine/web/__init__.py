"""The explorer: a page for the browser, and the JSON API behind it."""

from cubemine.web.app import create_app
from cubemine.web.settings import Settings

__all__ = ["Settings", "create_app"]
