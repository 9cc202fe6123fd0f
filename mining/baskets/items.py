"""Turn the members of one or more levels into numbered items, and numbered items back into names."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING

from cubemine.cubes.arguments import Names, names_in
from cubemine.mining.baskets.lines.base import Lines, without_zero_fraction
from cubemine.mining.baskets.thresholds import Support
from cubemine.sql import Step, literal, steps
from cubemine.sql.errors import QueryError, suggest
from cubemine.sql.quoting import Value

if TYPE_CHECKING:
    import pyarrow as pa

_SQL = steps("basket_items")


def sql_list(values: Sequence[int], kind: str = "INTEGER") -> str:
    return f"CAST([{', '.join(map(str, values))}] AS {kind}[])"


class Items:
    """The items of some lines. Each level, and then each attribute, is a layer of them."""

    def __init__(self, lines: Lines, level: Names | None, attributes: Names = ()) -> None:
        self.lines = lines
        self.scratch = lines.scratch
        self.engine = lines.scratch.engine
        self.levels = names_in(level) or (lines.default_level(),)
        self.layers = self.levels + names_in(attributes)
        self.count = 0
        self.has_kin = False
        if len(set(self.layers)) < len(self.layers):
            raise QueryError("A level cannot be both an item level and an attribute.")
        self._within: tuple[str, Value] | None = None
        self.scratch.report("Reading baskets")
        if lines.has("quantity"):
            lines.require("quantity")
        self._returns = [self._net(layer) for layer in range(len(self.levels))]

    def within(self, level: str, code: Value) -> Items:
        """The same items, in the lines of one member of another level."""
        part = copy.copy(self)
        part._within = level, code
        vars(part).pop("baskets", None)
        return part

    def require_one_level(self, what: str) -> None:
        if len(self.levels) > 1:
            raise QueryError(f"{what} take one level, not {len(self.levels)}.")

    def _net(self, layer: int) -> bool:
        """Find what was bought and wholly returned within a basket, and say whether there is any."""
        if not self.lines.has("quantity"):
            return False
        lines = self.lines.select({"code": self.layers[layer]}, "basket", "quantity")
        return self.scratch.keep(f"returned_{layer}", _SQL["returned"].fill(lines=lines)) > 0

    def held(self, layer: int, *fields: str, **others: str) -> str:
        """The lines that put an item in a basket: `basket`, `code`, the fields, and codes of other levels."""
        netted = layer if layer < len(self.levels) else 0
        levels = {"code": self.layers[layer], **others}
        if self._returns[netted]:
            levels["netted"] = self.layers[netted]
        conditions = ["basket IS NOT NULL"]
        if self._within:
            levels["member"] = self._within[0]
            conditions.append(f"member = {literal(self._within[1])}")
        columns = ["basket", *fields]
        if self.lines.has("quantity"):
            columns.append("quantity")
            # An item's revenue is net of its returns, so those lines stay where revenue is wanted.
            conditions += [] if "revenue" in fields else ["quantity > 0"]
        if self._returns[netted]:
            conditions.append(
                f"NOT EXISTS (FROM returned_{netted} AS gone "
                "WHERE gone.basket = lines.basket AND gone.code = lines.netted)"
            )
        rows = self.lines.select(levels, *dict.fromkeys(columns))
        shown = ", ".join(["basket", "code", *fields, *others])
        return f"SELECT {shown} FROM ({rows}) AS lines WHERE {' AND '.join(conditions)}"

    def basket_keys(self, **others: str) -> str:
        """The baskets that hold any item, with the codes of other levels."""
        held = " UNION ALL ".join(
            f"SELECT * EXCLUDE (code) FROM ({self.held(layer, **others)})"
            for layer in range(len(self.levels))
        )
        return f"SELECT DISTINCT * FROM ({held})"

    @cached_property
    def baskets(self) -> int:
        return int(self.engine.value(f"SELECT count(*) FROM ({self.basket_keys()})"))

    def needs(self, support: Support) -> list[int]:
        """Each layer's threshold. An attribute has the highest, so that it lowers no itemset's."""
        needs = support.needs(self.levels, self.baskets)
        return needs + [max(needs)] * (len(self.layers) - len(needs))

    def number(self, needs: Sequence[int] | None = None) -> None:
        """Make the table `items`, of those with enough lines to be in `needs` baskets."""
        codes = [
            self.labelled(
                level,
                _SQL["lines_by_code"].fill(held=self.held(layer)),
                layer=layer,
                need=needs[layer] if needs else 1,
                prefix=self._prefix(level),
            )
            for layer, level in enumerate(self.layers)
        ]
        labelled = " UNION ALL ".join(f"({each})" for each in codes)
        if len(codes) > 1:
            levels = f"[{', '.join(map(literal, self.layers))}]"
            labelled = str(_SQL["distinct_labels"].fill(codes=labelled, levels=levels))
        self.count = self.scratch.gather("items", _SQL["items"].fill(codes=labelled))
        self._find_kin()

    def _prefix(self, level: str) -> str:
        return "" if level in self.levels else f"{level}="

    def labelled(self, level: str, counts: Step, *, layer: int, need: int, prefix: str = "") -> Step:
        """The members of a level that have at least `need` lines in `counts`, each with a distinct label."""
        return _SQL["plain_labels" if self.lines.codes_are_names else "labelled_codes"].fill(
            members=self.lines.members(level), counts=counts, layer=layer, need=need, prefix=literal(prefix)
        )

    def _find_kin(self) -> None:
        implied = [
            _SQL["implied_items"].fill(
                lines=self.lines.select({"code": self.layers[layer], "other": self.layers[other]}),
                nested=relation == "nested",
                layer=layer,
                other_layer=other,
            )
            for layer, other in permutations(range(len(self.layers)), 2)
            if (relation := self.lines.relation(self.layers[layer], self.layers[other]))
        ]
        self.has_kin = bool(implied)
        if implied:
            self.scratch.gather("implied", " UNION ALL ".join(f"({each})" for each in implied))
            self.scratch.keep("kin", _SQL["kin"])

    def occurrences(self, *fields: str, **others: str) -> str:
        """The held lines of numbered items: `basket`, `item` and `rank`, with more as for `held`."""
        return " UNION ALL ".join(
            str(_SQL["occurrences"].fill(held=self.held(layer, *fields, **others), layer=layer))
            for layer in range(len(self.layers))
        )

    def attribute_items(self) -> str:
        """The items that are attributes, as a SQL list."""
        if self.layers == self.levels:
            return sql_list([])
        return sql_list(self.engine.column(f"SELECT item FROM items WHERE layer >= {len(self.levels)}"))

    def find(self, name: str) -> int | None:
        """The item of that label, key or name; None for a member that is not among the numbered items."""
        if labelled := self.engine.column("SELECT item FROM items WHERE label = $name", name=name):
            return int(labelled[0])
        members = " UNION ALL ".join(
            f"SELECT {layer} AS layer, code, id, ancestors, lineage, "
            f"{literal(self._prefix(level))} || name AS name "
            f"FROM ({self.lines.members(level)})"
            for layer, level in enumerate(self.layers)
        )
        rows = self.engine.rows(
            f"SELECT item, label, members.id FROM ({members}) AS members LEFT JOIN items USING (layer, code) "
            "WHERE $name IN (name, members.id) OR $name IN (SELECT concat(name, ' (', qualifier, ')') "
            "FROM unnest([members.id, ancestors, lineage]) AS qualifiers(qualifier)) ORDER BY label",
            name=name,
        )
        if not rows and (whole := without_zero_fraction(name)):
            return self.find(whole)
        if not rows:
            known = self.engine.column("SELECT label FROM items ORDER BY lines DESC, item LIMIT 20000")
            known = [label for label in known if name.casefold() in label.casefold()] or known
            raise QueryError(
                f"There is no {' or '.join(self.layers)} {name!r}. {suggest(name, known, most=10)}"
            )
        found = [row for row in [row for row in rows if row[2] == name] or rows if row[0] is not None]
        if len(found) > 1:
            choices = "; ".join(row[1] for row in found[:10])
            raise QueryError(f"{len(found)} items are called {name!r}. Write one of: {choices}.")
        return int(found[0][0]) if found else None

    def labels(self) -> pa.Array:
        return self.engine.arrow("SELECT label FROM items ORDER BY item")["label"].combine_chunks()

    def named(self, table: pa.Table, *columns: str) -> pa.Table:
        """The table with names in place of the item numbers in these columns of lists."""
        import pyarrow as pa

        labels = self.labels()

        def name(lists: pa.Array) -> pa.Array:
            if not pa.types.is_list(lists.type):
                return labels.take(lists)
            return pa.ListArray.from_arrays(lists.offsets, name(lists.values))

        for column in columns:
            chunks = table[column].chunks or [table[column].combine_chunks()]
            position = table.column_names.index(column)
            table = table.set_column(position, column, pa.chunked_array(map(name, chunks)))
        return table
