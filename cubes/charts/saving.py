"""A chart for Altair, or as a file. No file needs a network, to write or to open."""

from __future__ import annotations

import html
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from cubemine.cubes.charts.marks import Spec
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import altair as alt

CHART_FORMATS = ("png", "svg", "pdf", "html", "json")
_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<div id="chart"></div>
<script>{library}</script>
<script>vegaEmbed("#chart", {spec}, {{renderer: "svg", actions: false}})</script>
"""


def for_altair(spec: Spec) -> alt.TopLevelMixin:
    import altair as alt

    # Altair pastes the chart into a script as it is. An invisible joiner keeps text from ending that.
    chart: alt.TopLevelMixin = alt.Chart.from_dict(
        json.loads(re.sub("<(?=[/!])", "<\u2060", json.dumps(spec)))
    )
    return chart


def chart_format(path: Path) -> str:
    format = path.suffix.lower().removeprefix(".")
    if format not in CHART_FORMATS:
        raise QueryError(f"Cannot save a chart as {path.name}. End its name in: {', '.join(CHART_FORMATS)}.")
    return format


def chart_bytes(spec: Spec, format: str) -> bytes:
    if format == "json":
        return json.dumps(spec, ensure_ascii=False).encode()
    import vl_convert

    if format == "html":
        # No text of a member can end the script that holds it.
        script = json.dumps(spec).replace("<", "\\u003c")
        title = spec.get("title", "")
        heading = html.escape(str(title["text"] if isinstance(title, dict) else title))
        library = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
        return _PAGE.format(title=heading, library=library, spec=script).encode()
    if format == "svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    if format == "pdf":
        return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
    return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
