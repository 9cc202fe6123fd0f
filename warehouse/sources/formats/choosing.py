"""Choose which of a workbook's sheets, or of an archive's files, are the source's rows."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cubemine.sql.errors import LoadError, suggest
from cubemine.warehouse.sources.parts import folded

_SUMMARY = re.compile(r"(grand )?totals?|summary|all|combined|gesamt", re.IGNORECASE)
_NOT_SALES = re.compile(r"budget|target|forecast|(?<![a-z])plan(?![a-z])", re.IGNORECASE)
_COVER_ROWS = 30
_log = logging.getLogger("cubemine")


@dataclass(frozen=True)
class Candidate:
    name: str
    columns: Sequence[str]
    size: int
    hidden: bool = False

    @property
    def header(self) -> frozenset[str]:
        return frozenset(folded(column) for column in self.columns if column)


def named(names: Sequence[str], pattern: str, shown: str) -> list[str]:
    """The sheets that `sheet` picks: one by its name, or several by globs with `|` between them."""
    wanted = pattern.strip().casefold()
    found = [name for name in names if name.strip().casefold() == wanted]
    globs = [each.strip() for each in wanted.split("|")]
    found = found or [
        name for name in names if any(fnmatchcase(name.strip().casefold(), each) for each in globs)
    ]
    if not found:
        raise LoadError(f"{shown} has no sheet {pattern!r}. {suggest(pattern, names)}")
    return found


def main_table(candidates: Sequence[Candidate], shown: str) -> tuple[list[str], list[str]]:
    """The first sheet and all with its header, if they plainly are the main table; and the others."""
    tables = [each for each in candidates if each.header]
    visible = [each for each in tables if not each.hidden]
    if not visible:
        return [each.name for each in tables[:1]], [each.name for each in tables[1:]]
    largest = max(visible, key=lambda each: (len(each.header) > 2, each.size))
    visible = [each for each in visible if not _is_cover(each, largest)] or visible
    chosen = [each for each in visible if each.header == visible[0].header]
    others = [each for each in tables if each not in chosen]
    size, header = sum(each.size for each in chosen), chosen[0].header
    rivals = [each for each in others if each in visible]
    if (
        sum(each.size for each in rivals) >= size
        or any(2 * len(each.header & header) >= len(each.header | header) for each in rivals)
        or (len(chosen) > 1 and any(_SUMMARY.fullmatch(each.name.strip()) for each in chosen))
        or len({_NOT_SALES.search(each.name) is None for each in chosen}) > 1
    ):
        names = ", ".join(repr(each.name) for each in visible[:20])
        raise LoadError(
            f"{shown} holds different tables: {names}. Save the right one by itself, or in a model, "
            "set the source's `sheet` to its name, or to a glob such as '2024-*' for several."
        )
    return [each.name for each in chosen], [each.name for each in others]


def _is_cover(sheet: Candidate, largest: Candidate) -> bool:
    """Notes in one column, or a few labels with their values beside a wider table."""
    is_short = sheet.size <= _COVER_ROWS and len(sheet.header) == 2 < len(largest.header)
    return len(sheet.header) == 1 or (is_short and sheet.header.isdisjoint(largest.header))


def default_names(candidates: Sequence[Candidate], shown: str) -> list[str]:
    chosen, others = main_table(candidates, shown)
    if others:
        left = ", ".join(map(repr, others))
        _log.info("%s: not reading %s (hidden, or with another header). `sheet` chooses.", shown, left)
    return chosen
