"""Read a sample of each input, and gather the files and sheets that make up one table."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath

import pyarrow as pa

from cubemine.sql import literal, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse.model import Source
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.sources import cells
from cubemine.warehouse.sources.files import find_files
from cubemine.warehouse.sources.parts import Part, folded
from cubemine.warehouse.sources.readers import is_beside_data, read_file
from cubemine.warehouse.sources.streams import Sample, explained
from cubemine.warehouse.sources.tables.database import read_table, table_names

SAMPLE_BYTES = 12 * 2**20
SAMPLE_ROWS = 200_000
_FILES_OPENED = 48
_DATA_FILE = re.compile(r"\.(csv|tsv|txt|tab|psv|xls[xmb]?|ods|parquet|jsonl|ndjson|zip|gz|bz2|xz)$", re.I)
_MONTH = (
    r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?"
)
_OTHER_FACTS = {"return", "refund", "budget", "target", "plan", "forecast", "purchase"}
_PERIOD = re.compile(rf"{_MONTH}(?![a-z])|(?<![a-z])[qw](?=\d)|\d+", re.IGNORECASE)


@dataclass
class Piece:
    """A sample of one file, sheet or database table."""

    source: Source
    """With the one path, or the table, that it came from."""
    part: Part
    rows: pa.Table
    """The cells under their folded names, and `__line`."""
    partial: bool
    broken: list[tuple[int, str]]
    neighbours: list["Piece"] = field(default_factory=list, repr=False)
    """Every table in its file, itself included."""
    unopened: list[str] = field(default_factory=list)
    """Files that are named like its own, and taken to be like it."""
    references: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The table and the column that each declared foreign key refers to, all by their folded names."""

    @property
    def shown(self) -> str:
        if self.source.table:
            return self.source.table
        return f"{self.source.paths[0]} [{self.part.name}]" if self.part.name else self.source.paths[0]

    @cached_property
    def title(self) -> str:
        """What its name says that it holds, apart from the period."""
        names = [self.part.name] if len(self.neighbours) > 1 else []
        for path in map(PurePath, self.source.paths):
            names += [path.name, path.parent.name]
        stems = [_PERIOD.sub(" ", re.sub(r"(\.[a-z]\w{1,6})+$", "", name, flags=re.I)) for name in names]
        return self.source.table or next((name for stem in stems if (name := vocabulary.snake(stem))), "")

    @cached_property
    def typed(self) -> frozenset[str]:
        return frozenset(map(folded, self.part.typed))

    @cached_property
    def header(self) -> frozenset[str]:
        return frozenset(self.rows.column_names[:-1])


def sample_inputs(inputs: Sequence[str], folder: Path, settings: Source) -> list[Piece]:
    """Paths in the result are relative to `folder`, where the model will be."""
    pieces: list[Piece] = []
    files: dict[str, Path] = {}
    for given in inputs:
        if "://" in given:
            pieces += _database_pieces(given, folder, settings)
            continue
        for path in _files(given):
            shown = _relative(path, folder)
            if scheme := _database_scheme(path):
                pieces += _database_pieces(f"{scheme}:///{shown.replace('%', '%25')}", folder, settings)
            else:
                files[shown] = path
    series: dict[str, list[str]] = {}
    for shown in sorted(files):
        series.setdefault(_PERIOD.sub("#", shown), []).append(shown)
    for names in series.values():
        count = min(len(names), _FILES_OPENED)
        opened = [names[(len(names) - 1) * place // max(count - 1, 1)] for place in range(count)]
        found = [
            piece
            for shown in opened
            for piece in _file_pieces(files[shown], replace(settings, paths=(shown,)), SAMPLE_BYTES // count)
        ]
        if found:
            found[0].unopened = sorted(set(names) - set(opened))
        pieces += found
    return pieces


def _files(given: str) -> list[Path]:
    path = Path(given).expanduser()
    if path.is_dir():
        inside = find_files(Source(paths=("**/*",)), path).values()
        found = [
            each for each in inside if _DATA_FILE.search(each.name) or _database_scheme(each) == "sqlite"
        ]
        found = [each for each in found if not is_beside_data(each.name)]
    else:
        found = list(find_files(Source(paths=(given,)), Path()).values())
    if not found:
        raise LoadError(f"{given} holds no data files." if path.is_dir() else f"There is no file {given}.")
    return found


def _relative(path: Path, folder: Path) -> str:
    """A path that was given in full stays so, unless it lies beside the model."""
    if path.is_absolute() and not path.is_relative_to(folder):
        return path.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


def _database_scheme(path: Path) -> str | None:
    if _DATA_FILE.search(path.name):
        return None
    with explained(str(path)), path.open("rb") as file:
        head = file.read(16)
    return "sqlite" if head.startswith(b"SQLite format") else "duckdb" if head[8:12] == b"DUCK" else None


def _database_pieces(url: str, folder: Path, settings: Source) -> Iterator[Piece]:
    for name in table_names(url, folder):
        source = Source(url=url, table=name, date_format=settings.date_format, decimal=settings.decimal)
        with read_table(source, folder, limit=SAMPLE_ROWS + 1) as part:
            piece = piece_of(source, part, SAMPLE_ROWS)
        yield replace(piece, references=_references(url, name, folder))


def _references(url: str, table: str, folder: Path) -> dict[str, tuple[str, str]]:
    database = url.partition(":")[0].removesuffix("ql")
    query = steps("profile")[f"{database}_references"].fill(table=literal(table))
    with read_table(Source(url=url, query=query.text), folder) as part:
        batches = [[each.to_pylist() for each in batch[:3]] for batch in part.batches]
    rows = (row for batch in batches for row in zip(*batch, strict=True))
    return {folded(ours): (folded(target), folded(theirs or "")) for ours, target, theirs in rows}


def _file_pieces(path: Path, source: Source, size: int) -> list[Piece]:
    sample, pieces = Sample(size), []
    for part in read_file(path, source.paths[0], source, sample=sample, every=True):
        if part.columns:
            piece = piece_of(source, part, SAMPLE_ROWS * max(size, 2**20) // SAMPLE_BYTES)
            if sample.partial:
                # A sample may start inside a quoted cell, and its line numbers are its own.
                piece.partial, piece.broken = True, []
            pieces.append(piece)
    for piece in pieces:
        piece.neighbours = pieces
    return pieces


def piece_of(source: Source, part: Part, most_rows: int) -> Piece:
    """Columns without a name of their own are left out, since a model could not refer to them."""
    names = [folded(name) for name in part.columns]
    uses = Counter(names)
    kept = [at for at, name in enumerate(names) if name and uses[name] == 1 and part.columns[at][:2] != "__"]
    schema = pa.schema([*((names[at], pa.string()) for at in kept), ("__line", pa.int64())])
    batches = []
    broken: list[tuple[int, str]] = []
    for *columns, lines, problems in part.batches:
        batch = pa.RecordBatch.from_arrays([*(columns[at] for at in kept), lines], schema=schema)
        if (bad := problems.is_valid()).true_count:
            broken += zip(lines.filter(bad).to_pylist(), problems.filter(bad).to_pylist(), strict=True)
            batch = batch.filter(problems.is_null())
        batches.append(batch)
    rows = pa.Table.from_batches(batches, schema)
    partial = len(rows) > most_rows
    if partial:
        # Runs of rows keep the lines of an order together.
        starts = range(0, len(rows), 500 * len(rows) // most_rows)
        rows = rows.take(cells.integers(at for start in starts for at in range(start, len(rows))[:500]))
    return Piece(source, part, rows, partial, broken)


def gathered(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """The pieces of each table."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        if group := next((each for each in groups if _is_more_of(each[0], piece)), None):
            group.append(piece)
        elif piece.header:
            groups.append([piece])
    return groups


def _is_more_of(first: Piece, piece: Piece) -> bool:
    if first.source.url or piece.source.url:
        return False
    if first.title == piece.title:
        return len(first.header & piece.header) >= 0.7 * len(first.header | piece.header)
    if first.header != piece.header:
        return False
    if set(vocabulary.words(first.title)) & _OTHER_FACTS != set(vocabulary.words(piece.title)) & _OTHER_FACTS:
        return False
    return not _are_rival_lists(first, piece)


def _are_rival_lists(first: Piece, second: Piece) -> bool:
    """Whether two tables with one header give the same keys their own meanings, as two lists of names do."""
    named = {word for column in first.part.columns for word in vocabulary.words(column)}
    if named & {*vocabulary.REVENUES, *vocabulary.QUANTITIES} or not named & vocabulary.IDS:
        return False
    key = first.rows.column_names[0]
    ours, theirs = (piece.rows[key].to_pylist() for piece in (first, second))
    are_keys = len(set(ours)) == len(ours) and len(set(theirs)) == len(theirs)
    return are_keys and 2 * len(set(ours) & set(theirs)) > min(len(ours), len(theirs))
