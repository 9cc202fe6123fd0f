"""What the names in a fact or a dimension mean: source columns, joined columns and computed ones.

A scope builds SQL in two layers. The inner one, `cells`, joins the sources and reads each needed column
once. The expressions that a scope returns are written over that layer.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from sqlglot import exp

from cubemine.sql import Engine, quote
from cubemine.warehouse.etl.rows import expressions
from cubemine.warehouse.etl.rows.arithmetic import Arithmetic
from cubemine.warehouse.etl.rows.columns import InputColumns
from cubemine.warehouse.etl.rows.expressions import Use
from cubemine.warehouse.etl.rows.inputs import Inputs
from cubemine.warehouse.etl.rows.lookups import Lookup
from cubemine.warehouse.etl.rows.values import Cell, Expression, Problem, described
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import Feed, model_error
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.spelling import Kind, as_id
from cubemine.warehouse.star import FILE, LINE

SOURCE = "__source"

_KINDS: dict[Use, tuple[Kind, ...]] = {
    Use.NUMBER: ("number",),
    Use.DATE: ("date",),
    Use.NUMBER_OR_DATE: ("date", "number"),
    Use.ANY: ("number", "date", "text"),
}


class Scope:
    input_type: type[InputColumns] = InputColumns
    lookup_type: type[Lookup] = Lookup

    def __init__(
        self,
        engine: Engine,
        ledger: Ledger,
        feed: Feed,
        new_files: Collection[StoredFile],
        time_zone: str | None,
        *,
        frozen_joins: bool,
    ) -> None:
        self.engine = engine
        self.ledger = ledger
        self.feed = feed
        self.source = self.input_type(engine, ledger, feed.name, feed.source, SOURCE)
        self.new_files = new_files
        self._time_zone = time_zone
        self._frozen_joins = frozen_joins
        self._computed = {folded(name): sql for name, sql in feed.columns.items()}
        self._cells: dict[str, Cell] = {}
        self._arithmetic = Arithmetic(engine, self._cells)
        self._inputs = inputs = Inputs(feed, self.source, new_files)
        for join in feed.joins:
            theirs = self.input_type(engine, ledger, feed.input_of(join), join.source, join.alias)
            pairs = inputs.matched(join, theirs)
            inputs.lookups.append(self.lookup_type(engine, ledger, theirs, pairs, frozen=frozen_joins))
        inputs.add_mappings()

    def cells(self, files: Iterable[StoredFile], where: str = "true") -> str:
        """The inner layer, for those rows of some files that meet `where`. Ask for all expressions first."""
        return self.cells_of(self.ledger.rows(self.feed.name, files), where)

    def cells_of(self, source_rows: str, where: str) -> str:
        own = [f"{SOURCE}.{column}" for column in (FILE, LINE, PROBLEM)]
        columns = own + [f"{cell.sql} AS {quote(name)}" for name, cell in self._cells.items()]
        joins = "".join(f"\n{lookup.join(self._sides, self.source)}" for lookup in self._inputs.lookups)
        rows = f"(SELECT * FROM {source_rows} WHERE {where}) AS {SOURCE}"
        return f"(SELECT {', '.join(columns)}\nFROM {rows}{joins})"

    @property
    def used_columns(self) -> set[str]:
        """The columns of the source itself that anything has asked for."""
        matched = {
            column
            for each in self._inputs.lookups
            for origin, column, _ in each.pairs
            if origin is self.source
        }
        return matched | {cell.column for cell in self._cells.values() if cell.origin is self.source}

    def refuse_mixed_units(self) -> None:
        """Ask for all expressions first, and retire the files that this load replaces."""
        if self.ledger.undoing:
            return
        for origin in self._inputs.all:
            # A list's earlier versions are past correcting.
            holds_facts = origin is self.source and self._frozen_joins
            origin.refuse_mixed_units((self.ledger.live if holds_facts else self.ledger.current)(origin.name))

    def named(self, name: str, use: Use) -> Expression:
        """A column that the model names outside SQL."""
        return self.compile(exp.column(exp.to_identifier(name, quoted=True)), use, name)

    def unspelled(self, name: str) -> Expression:
        """A column as text, still to be passed through `as_id`, which is cheaper once rows are distinct."""
        if folded(name) in self._computed:
            return self.text(self.named(name, Use.TEXT))
        key = self._cell(*self._inputs.resolve(name), None)
        return Expression(exp.column(key, quoted=True), "VARCHAR", (self._cells[key],))

    def text(self, value: Expression) -> Expression:
        """A value as the text of a member, which must not depend on the scale that a load has seen."""
        if value.sql_type == "VARCHAR":
            sql = f"nullif({value.sql}, '')" if not isinstance(value.tree, exp.Column) else value.sql
        else:
            sql = rf"regexp_replace(CAST({value.sql} AS VARCHAR), '\.0+$| 00:00:00$|(\.\d*[1-9])0+$', '\1')"
        return Expression(exp.Var(this=sql), "VARCHAR", value.cells)

    def compile(self, tree: exp.Expr, use: Use, written: str) -> Expression:
        """Users' SQL over the inner layer. Errors point to `written` in the model."""
        tree = expressions.with_safe_division(self._expanded(tree.copy(), ()))
        if tree.find(exp.AggFunc):
            raise model_error(
                written, f"{written!r} is computed for each row, so it cannot hold an aggregate."
            )
        expressions.refuse_quoted_bounds(tree, written)
        expressions.refuse_clock(tree, written)
        cells = []
        wanted = [
            (column, needed, expressions.fallbacks(column)) for column, needed in expressions.uses(tree, use)
        ]
        for column, needed, fallbacks in wanted:
            hint = "Text goes in single quotes." if needed is Use.MATCHED else ""
            key = self._cell(
                *self._inputs.resolve(expressions.column_name(column), written, fallbacks, hint), needed
            )
            cells.append(self._cells[key])
            reference: exp.Expr = exp.column(key, quoted=True)
            if needed in (Use.WORD, Use.MATCHED):
                reference = exp.Coalesce(this=reference, expressions=[exp.Literal.string("")])
            tree = expressions.swap(tree, column, reference)
        tree = self._arithmetic.exact(tree, written)
        return Expression(tree, self._arithmetic.type_of(tree, written), tuple(cells))

    def as_date_if_known(self, value: Expression) -> Expression:
        """A column that the model reads as a date is one in a key too, however each file spells it."""
        cell = self.cell_of(value.tree)
        key = cell and self._date_key(cell.origin, cell.column)
        return Expression(exp.column(key, quoted=True), "TIMESTAMP", (self._cells[key],)) if key else value

    def _date_key(self, origin: InputColumns, column: str) -> str | None:
        dates = {
            (cell.origin, cell.column): key
            for key, cell in self._cells.items()
            if cell.sql_type == "TIMESTAMP"
        }
        return dates.get((origin, column))

    def _sides(self, origin: InputColumns, ours: str, joined: InputColumns, theirs: str) -> tuple[str, str]:
        """SQL for the two columns of a match, as dates where the model reads ours as one."""
        if key := self._date_key(origin, ours):
            typed = joined.typed(theirs, self._inputs.mapping(joined, theirs), ("date",), self._time_zone)
            return self._cells[key].sql, typed.sql
        return as_id(self._inputs.text_of(origin, ours)), as_id(self._inputs.text_of(joined, theirs))

    def cell_of(self, node: exp.Expr) -> Cell | None:
        return self._arithmetic.cell_of(node)

    def unmatched(self, cell: Cell) -> Problem | None:
        """The problem of a row that needs this cell when its join found nothing."""
        for lookup in self._inputs.lookups:
            if lookup.input is cell.origin:
                origin, column, _ = lookup.pairs[0]
                matched = self._match_of(lookup)
                value = quote(self._cell(origin, column, None))
                complaint = f" has no match in {lookup.input.label}, so its {cell.column!r} is unknown"
                return Problem(f"{matched} IS NULL", described(column, value, complaint))
        return None

    def idle_joins(self, files: list[StoredFile]) -> list[str]:
        """The joined sources in which no row of these files has a match."""
        matched = {lookup.input.label: self._match_of(lookup) for lookup in self._inputs.lookups}
        return [
            label
            for label, match in matched.items()
            if not self.engine.rows(f"SELECT 1 FROM {self.cells(files)} WHERE {match} IS NOT NULL LIMIT 1")
        ]

    def _match_of(self, lookup: Lookup) -> str:
        """A cell that is null where the join found nothing."""
        return quote(self._add(Cell(lookup.input.cell(FILE), lookup.input, FILE, "INTEGER")))

    def _expanded(self, tree: exp.Expr, within: tuple[str, ...]) -> exp.Expr:
        """Put in computed columns. Within its own definition, a name means the source's column."""

        def definition(name: str) -> exp.Expr | None:
            if folded(name) not in self._computed or folded(name) in within:
                return None
            return self._expanded(expressions.parse(self._computed[folded(name)]), (*within, folded(name)))

        return expressions.inlined(tree, definition)

    def _add(self, cell: Cell) -> str:
        for key, known in self._cells.items():
            if known.sql == cell.sql:
                return key
        key = f"{cell.column}:{len(self._cells)}"
        self._cells[key] = cell
        return key

    def _cell(self, origin: InputColumns, column: str, use: Use | None) -> str:
        """The name in the inner layer of a column read for some use, or as it was written."""
        text = self._inputs.text_of(origin, column)
        if use is None:
            return self._add(Cell(text, origin, column, "VARCHAR"))
        if use is Use.FLAG:
            return self._checked(
                Cell(f"TRY_CAST({text} AS BOOLEAN)", origin, column, "BOOLEAN"), "true or false"
            )
        if use in _KINDS:
            mapping = self._inputs.mapping(origin, column)
            typed = origin.typed(column, mapping, _KINDS[use], self._time_zone)
            if typed.kind != "text":
                sql_type = typed.size.tight_type() if typed.size else "TIMESTAMP"
                return self._checked(Cell(typed.sql, origin, column, sql_type, typed.size), f"a {typed.kind}")
        if use is Use.MATCHED:
            text = rf"regexp_replace({text}, '^(-?\d+[.,]\d*[1-9])0+$', '\1')"
        return self._add(Cell(as_id(text), origin, column, "VARCHAR"))

    def _checked(self, cell: Cell, expected: str) -> str:
        written = quote(self._cell(cell.origin, cell.column, None))
        key = self._add(cell)
        complaint = f" is not {expected}"
        if cell.origin is not self.source:
            complaint = f" in {cell.origin.label}{complaint}"
        unread = f"{quote(key)} IS NULL AND {written} IS NOT NULL"
        problem = Problem(unread, described(cell.column, written, complaint))
        self._cells[key] = Cell(cell.sql, cell.origin, cell.column, cell.sql_type, cell.size, problem)
        return key
