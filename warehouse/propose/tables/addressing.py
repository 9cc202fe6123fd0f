"""Write the `source` that names a table's files and sheets, and those that will follow them."""

import glob
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose.tables.sampling import Piece
from cubemine.warehouse.sources.files import find_files
from cubemine.warehouse.sources.formats.choosing import Candidate, main_table


def source_of(pieces: Sequence[Piece], folder: Path) -> Source:
    source = pieces[0].source
    if source.url:
        return source
    paths = sorted({path for piece in pieces for path in (*piece.source.paths, *piece.unopened)})
    for pattern in _globs(paths) if len(paths) > 1 else ():
        if sorted(find_files(Source(paths=(pattern,)), folder)) == paths:
            paths = [pattern]
            break
    return replace(source, paths=tuple(paths), sheet=source.sheet or _sheet(pieces))


def _globs(names: Sequence[str]) -> list[str]:
    """Patterns that match all the names. The first leaves room for other years and months."""
    start = _shared_start(names)
    end = _shared_start([name[len(start) :][::-1] for name in names])[::-1]
    wide_start = re.sub(r"(\d[\d\-_.qQwW]*|(?<![^\W_])[^\W\d_]{1,2})$", "", start)
    wide_end = re.sub(r"^([^\W_]*[\-_ ]?\d+|[^\W_]+)", "", end)
    depth = {name[len(start) : len(name) - len(end)].count("/") for name in names}
    middle = "*" + "/*" * depth.pop() if len(depth) == 1 else "*"
    return [
        glob.escape(head) + middle + glob.escape(tail)
        for head, tail in ((wide_start, wide_end), (start, end))
    ]


def _shared_start(names: Sequence[str]) -> str:
    first, last = min(names), max(names)
    return next(first[:size] for size in range(len(first), -1, -1) if last.startswith(first[:size]))


def _sheet(pieces: Sequence[Piece]) -> str | None:
    ours = {id(piece) for piece in pieces}
    names = list(dict.fromkeys(piece.part.name for piece in pieces))
    others = {each.part.name for piece in pieces for each in piece.neighbours if id(each) not in ours}
    if not others:
        return None
    if len(names) == 1:
        return names[0]
    for pattern in _globs(names):
        if not any(fnmatchcase(other.casefold(), pattern.casefold()) for other in others):
            return pattern
    # Where the load would choose the same sheets by itself, it will also take next month's.
    return None if all(map(_is_chosen_anyway, pieces)) else "|".join(map(glob.escape, names))


def _is_chosen_anyway(piece: Piece) -> bool:
    candidates = [Candidate(each.part.name, each.part.columns, len(each.rows)) for each in piece.neighbours]
    try:
        return piece.part.name in main_table(candidates, "")[0]
    except LoadError:
        return False
