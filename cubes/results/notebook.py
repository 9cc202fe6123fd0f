"""Rows as HTML, for notebooks."""

import html
from collections.abc import Sequence
from itertools import groupby

from cubemine.cubes.results.rows import Rows
from cubemine.cubes.results.text import remainder, shown_headings, shown_rows

_MOST_COLUMNS, _LONGEST_UNBROKEN = 40, 30
_RULE = "1px solid rgba(128,128,128,.5)"


def html_paragraphs(texts: Sequence[str], style: str = "") -> str:
    """The classes keep a notebook from setting what stands between two dollar signs as a formula."""
    opening = f'<p class="tex2jax_ignore mathjax_ignore" style="margin:.4em 0;{style}">'
    return "".join(f"{opening}{html.escape(text)}</p>" for text in texts)


def html_table(rows: Rows) -> str:
    """For notebooks. It takes its colours from the page, so it suits a dark one too."""
    width = min(len(rows.columns), _MOST_COLUMNS)
    sides = ["right" if numeric else "left" for numeric in rows.numeric()[:width]]
    *upper, lowest = (line[:width] for line in shown_headings(rows))
    head = [_spanning([*upper[:depth], line]) for depth, line in enumerate(upper)]
    head.append(_line("th", lowest, sides, f"border-bottom:{_RULE}"))
    body, above = [], None
    for place, texts in enumerate(shown_rows(rows)):
        is_total = place in rows.totals
        style = f"font-weight:bold;border-top:{_RULE}" if is_total else ""
        body.append(_line("td", _without_repeats(texts, above, rows.label_count)[:width], sides, style))
        above = texts
    left = len(rows.columns) - width
    notes = [*remainder(rows), *([f"... and {left:,} more columns"] if left else []), *rows.notes]
    return (
        '<div style="overflow-x:auto"><table class="tex2jax_ignore mathjax_ignore" '
        'style="border-collapse:collapse;table-layout:auto;font-variant-numeric:tabular-nums">'
        f"<thead>{''.join(head)}</thead><tbody>{''.join(body)}</tbody></table></div>"
        + html_paragraphs(notes, "font-size:.9em;opacity:.75")
    )


def _cell(tag: str, text: str, side: str, style: str, span: int = 1) -> str:
    spanned = f' colspan="{span}"' if span > 1 else ""
    style += ";white-space:nowrap" * (len(text) <= _LONGEST_UNBROKEN)
    return f'<{tag}{spanned} style="text-align:{side};padding:.25em .7em;{style}">{html.escape(text)}</{tag}>'


def _line(tag: str, texts: Sequence[str], sides: Sequence[str], style: str) -> str:
    cells = (_cell(tag, text, side, style) for text, side in zip(texts, sides, strict=True))
    return f"<tr>{''.join(cells)}</tr>"


def _spanning(lines: Sequence[Sequence[str]]) -> str:
    """The last of some lines of headings, with one cell over the columns that share all of them."""
    cells = [
        _cell("th", path[-1], "center", f"border-bottom:{_RULE}" if path[-1] else "", len(list(same)))
        for path, same in groupby(zip(*lines, strict=True))
    ]
    return f"<tr>{''.join(cells)}</tr>"


def _without_repeats(texts: list[str], above: list[str] | None, label_count: int) -> list[str]:
    """A member that leads several rows is named on the first."""
    same = 0
    while above and same < label_count - 1 and texts[same] == above[same]:
        same += 1
    return [""] * same + texts[same:]
