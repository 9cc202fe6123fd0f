"""Propose a model for some exports: profile a sample of them, and write down the star that they suggest."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from cubemine.sql import Engine
from cubemine.sql.errors import LoadError, ModelError
from cubemine.warehouse.model import Source
from cubemine.warehouse.model.file import MODEL_FILE, parse_model
from cubemine.warehouse.model.settings import parse_settings
from cubemine.warehouse.model.source_settings import parse_source
from cubemine.warehouse.propose import report
from cubemine.warehouse.propose.drafting import Draft
from cubemine.warehouse.propose.report import Proposal
from cubemine.warehouse.propose.roles import Schema, usable_keys
from cubemine.warehouse.propose.tables.addressing import source_of
from cubemine.warehouse.propose.tables.fields import Table
from cubemine.warehouse.propose.tables.links import find_keys, find_links
from cubemine.warehouse.propose.tables.profile import profiled
from cubemine.warehouse.propose.tables.sampling import Piece, gathered, sample_inputs
from cubemine.warehouse.propose.tables.view import unused_name
from cubemine.warehouse.propose.writing import model_text
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.spelling.date_forms import form_of

__all__ = ["Proposal", "init"]

_FEW_LINES = 20

Input = str | os.PathLike[str]


def init(
    *inputs: Input | Iterable[Input],
    model: Input = MODEL_FILE,
    sheet: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
) -> Proposal:
    """Write a model for files, globs, folders, workbooks or database URLs. It never overwrites one.

    The other arguments are a source's settings, for what the data cannot decide.
    """
    path = Path(model) / MODEL_FILE if Path(model).is_dir() else Path(model)
    if os.path.lexists(path):
        raise _already_there(path)
    listed = [[each] if isinstance(each, str | os.PathLike) else each for each in inputs]
    names = [os.fspath(name) for group in listed for name in group]
    urls = [_checked(url=name, table="any") for name in names if "://" in name]
    settings = _checked(
        sheet=sheet, encoding=encoding, delimiter=delimiter, date_format=date_format, decimal=decimal
    )
    folder = path.absolute().parent
    groups = gathered(sample_inputs(names, folder, settings))
    if not (groups := [group for group in groups if any(len(each.rows) or each.broken for each in group)]):
        where = "the database" if urls else ", ".join(names) or "nothing"
        raise LoadError(f"Found no rows in {where}. A table needs a header, and at least one row below it.")
    with Engine.in_memory() as engine:
        tables = [
            profiled(engine, f"t{at}", group, source_of(group, folder)) for at, group in enumerate(groups)
        ]
        keys = {
            each: usable_keys(each, find_keys(engine, each)) if len(tables) > 1 else [] for each in tables
        }
        draft = Draft(engine, Schema(tables, keys, find_links(engine, tables, keys)))
    used = report.used_tables(draft)
    for table in used:
        _check_header(table.pieces[0])
    _check_is_table(used[0])
    existing = {file.stem for file in folder.glob("*.duckdb")}
    text = model_text(draft, unused_name([draft.facts[0].view.name], existing) + ".duckdb")
    parse_model(text, path)
    _write_new(path, text)
    columns = [report.column_profile(each) for table in used for each in table.fields]
    return Proposal(path, text, columns, list(report.guesses(draft, tables)), list(report.warnings(draft)))


def _checked(**settings: str | None) -> Source:
    """Settings are held to the rules of the model file, before any data is read."""
    given = {name: value for name, value in settings.items() if value is not None}
    return parse_source(parse_settings(json.dumps(given, ensure_ascii=False), "The options"))


def _check_is_table(table: Table) -> None:
    if len(table.fields) == 1 and table.fields[0].kind == "text":
        raise LoadError(
            f"{table.shown} reads as one column of text, {table.fields[0].name[:60]!r}. "
            "Give its --delimiter, or export it as CSV."
        )
    broken = [(piece.shown, *each) for piece in table.pieces for each in piece.broken]
    if len(broken) > max(table.rows, _FEW_LINES):
        shown, line, problem = broken[0]
        raise LoadError(
            f"Most lines of {table.shown} do not fit its header. In {shown}, line {line}, {problem}. "
            "Check the delimiter. If each line is a basket, mine the file as it is: `cubemine rules --file`."
        )


def _check_header(piece: Piece) -> None:
    """A header with a full date in it, above a column of such dates, is the first row of data."""
    for name in piece.part.columns:
        form = form_of(name, numbers_too=False)
        below = piece.rows[folded(name)][:1].to_pylist() if folded(name) in piece.header else []
        if form and below and form_of(below[0] or "", numbers_too=False):
            raise LoadError(
                f"{piece.shown} starts with data ({name!r}). Add a header that names its columns."
            )


def _already_there(path: Path) -> ModelError:
    return ModelError(f"{path} already exists, and init never overwrites a model. Move it, or use --model.")


def _write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _already_there(path) from None
    except OSError as error:
        raise ModelError(f"Cannot write {path}: {error.strerror}.") from None
