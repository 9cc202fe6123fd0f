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
from cubemine.warehouse.etl.rows.columns import InputColumns, mapped
from cubemine.warehouse.etl.rows.expressions import Use
from cubemine.warehouse.etl.rows.lookups import Lookup
from cubemine.warehouse.etl.rows.values import Cell, Expression, Problem, described
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import Feed, Join, model_error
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
        self._lookups: list[Lookup] = []
        self._mappings: dict[tuple[str, str], dict[str, str]] = {}
        for join in feed.joins:
            self._add_join(join)
        for name, mapping in feed.mappings.items():
            origin, column = self.resolve(name)
            self._mappings[origin.name, column] = mapping

    def _add_join(self, join: Join) -> None:
        theirs = self.input_type(self.engine, self.ledger, self.feed.input_of(join), join.source, join.alias)
        pairs = []
        for our_name, their_name in join.match.items():
            column = theirs.find(their_name.removeprefix(f"{join.alias}."))
            if column is None:
                raise model_error(their_name, theirs.missing(their_name))
            theirs.require([column], self.new_files)
            pairs.append((*self.resolve(our_name), column))
        lookup = self.lookup_type(self.engine, self.ledger, theirs, pairs, frozen=self._frozen_joins)
        self._lookups.append(lookup)

    def resolve(
        self, name: str, written_in: str | None = None, fallbacks: Iterable[str] = ()
    ) -> tuple[InputColumns, str]:
        """The input and the stored column that a name refers to. A file may have a fallback instead."""
        inputs = [self.source, *(lookup.input for lookup in self._lookups)]
        found = [(origin, column) for origin in inputs if (column := origin.find(name))]
        # Columns that a join makes equal are one column.
        found = [pair for pair in found if not any(lookup.echoes(pair, found) for lookup in self._lookups)]
        if not found:
            found = self._qualified(name, inputs)
        if not found:
            others = [*self.feed.columns, *(column for origin in inputs for column in origin.names)]
            raise model_error(written_in or name, self.source.missing(name, others))
        if len(found) > 1:
            options = " or ".join(f"{self._qualifier(origin)}.{column}" for origin, column in found)
            raise model_error(written_in or name, f"Column {name!r} is ambiguous. Write {options}.")
        origin, column = found[0]
        origin.require([column, *filter(None, map(origin.find, fallbacks))], self.new_files)
        for lookup in self._lookups:
            if lookup.input is origin:
                lookup.need(column)
        return origin, column

    def _qualifier(self, origin: InputColumns) -> str:
        return self.feed.name.partition("_")[2] if origin is self.source else origin.alias

    def _qualified(self, name: str, inputs: list[InputColumns]) -> list[tuple[InputColumns, str]]:
        qualifier, _, rest = name.partition(".")
        named = [origin for origin in inputs if rest and folded(self._qualifier(origin)) == folded(qualifier)]
        return [(origin, column) for origin in named if (column := origin.find(rest))]

    def cells(self, files: Iterable[StoredFile], where: str = "true") -> str:
        """The inner layer, for those rows of some files that meet `where`. Ask for all expressions first."""
        return self.cells_of(self.ledger.rows(self.feed.name, files), where)

    def cells_of(self, source_rows: str, where: str) -> str:
        own = [f"{SOURCE}.{column}" for column in (FILE, LINE, PROBLEM)]
        columns = own + [f"{cell.sql} AS {quote(name)}" for name, cell in self._cells.items()]
        joins = "".join(f"\n{lookup.join(self._sides, self.source)}" for lookup in self._lookups)
        rows = f"(SELECT * FROM {source_rows} WHERE {where}) AS {SOURCE}"
        return f"(SELECT {', '.join(columns)}\nFROM {rows}{joins})"

    @property
    def used_columns(self) -> set[str]:
        """The columns of the source itself that anything has asked for."""
        matched = {
            column for each in self._lookups for origin, column, _ in each.pairs if origin is self.source
        }
        return matched | {cell.column for cell in self._cells.values() if cell.origin is self.source}

    def refuse_mixed_units(self) -> None:
        """Ask for all expressions first, and retire the files that this load replaces."""
        if self.ledger.undoing:
            return
        for origin in (self.source, *(lookup.input for lookup in self._lookups)):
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
        key = self._cell(*self.resolve(name), None)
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
        cells = []
        wanted = [
            (column, needed, expressions.fallbacks(column)) for column, needed in expressions.uses(tree, use)
        ]
        for column, needed, fallbacks in wanted:
            key = self._cell(*self.resolve(expressions.column_name(column), written, fallbacks), needed)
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
            typed = joined.typed(
                theirs, self._mappings.get((joined.name, theirs), {}), ("date",), self._time_zone
            )
            return self._cells[key].sql, typed.sql
        return as_id(self._text_of(origin, ours)), as_id(self._text_of(joined, theirs))

    def cell_of(self, node: exp.Expr) -> Cell | None:
        return self._arithmetic.cell_of(node)

    def unmatched(self, cell: Cell) -> Problem | None:
        """The problem of a row that needs this cell when its join found nothing."""
        for lookup in self._lookups:
            if lookup.input is cell.origin:
                origin, column, _ = lookup.pairs[0]
                matched = quote(self._add(Cell(lookup.input.cell(FILE), cell.origin, FILE, "INTEGER")))
                value = quote(self._cell(origin, column, None))
                complaint = f" has no match in {lookup.input.label}, so its {cell.column!r} is unknown"
                return Problem(f"{matched} IS NULL", described(column, value, complaint))
        return None

    def _expanded(self, tree: exp.Expr, within: tuple[str, ...]) -> exp.Expr:
        """Put in computed columns. Within its own definition, a name means the source's column."""

        def definition(name: str) -> exp.Expr | None:
            if folded(name) not in self._computed or folded(name) in within:
                return None
            return self._expanded(expressions.parse(self._computed[folded(name)]), (*within, folded(name)))

        return expressions.inlined(tree, definition)

    def _text_of(self, origin: InputColumns, column: str) -> str:
        return mapped(origin.cell(column), self._mappings.get((origin.name, column), {}))

    def _add(self, cell: Cell) -> str:
        for key, known in self._cells.items():
            if known.sql == cell.sql:
                return key
        key = f"{cell.column}:{len(self._cells)}"
        self._cells[key] = cell
        return key

    def _cell(self, origin: InputColumns, column: str, use: Use | None) -> str:
        """The name in the inner layer of a column read for some use, or as it was written."""
        text = self._text_of(origin, column)
        if use is None:
            return self._add(Cell(text, origin, column, "VARCHAR"))
        if use is Use.FLAG:
            return self._checked(
                Cell(f"TRY_CAST({text} AS BOOLEAN)", origin, column, "BOOLEAN"), "true or false"
            )
        if use in _KINDS:
            mapping = self._mappings.get((origin.name, column), {})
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
