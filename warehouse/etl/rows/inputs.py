"""A feed's source and the sources that it joins: which of their columns a name refers to."""

from collections.abc import Collection, Iterable

from cubemine.warehouse.etl.rows.columns import InputColumns, mapped
from cubemine.warehouse.etl.rows.lookups import Lookup
from cubemine.warehouse.etl.stored.ledger import StoredFile
from cubemine.warehouse.model import Feed, Join, model_error
from cubemine.warehouse.sources.parts import folded


class Inputs:
    """Add the lookups in the order of the feed's joins, and then the mappings."""

    def __init__(self, feed: Feed, source: InputColumns, new_files: Collection[StoredFile]) -> None:
        self.lookups: list[Lookup] = []
        self._feed = feed
        self._source = source
        self._new_files = new_files
        self._mappings: dict[tuple[InputColumns, str], dict[str, str]] = {}

    @property
    def all(self) -> list[InputColumns]:
        return [self._source, *(lookup.input for lookup in self.lookups)]

    def matched(self, join: Join, theirs: InputColumns) -> list[tuple[InputColumns, str, str]]:
        """For each pair in a join's `match`: our input, our column and their column."""
        pairs = []
        for our_name, their_name in join.match.items():
            column = theirs.find(their_name.removeprefix(f"{join.alias}."))
            if column is None:
                raise model_error(their_name, theirs.missing(their_name))
            theirs.require([column], self._new_files)
            pairs.append((*self.resolve(our_name), column))
        return pairs

    def add_mappings(self) -> None:
        self._mappings = {self.resolve(name): mapping for name, mapping in self._feed.mappings.items()}

    def mapping(self, origin: InputColumns, column: str) -> dict[str, str]:
        return self._mappings.get((origin, column), {})

    def text_of(self, origin: InputColumns, column: str) -> str:
        return mapped(origin.cell(column), self.mapping(origin, column))

    def resolve(
        self, name: str, written_in: str | None = None, fallbacks: Iterable[str] = (), hint: str = ""
    ) -> tuple[InputColumns, str]:
        """The input and the stored column that a name refers to. A file may have a fallback instead."""
        found = [(origin, column) for origin in self.all if (column := origin.find(name))]
        # Columns that a join makes equal are one column.
        found = [pair for pair in found if not any(lookup.echoes(pair, found) for lookup in self.lookups)]
        found = found or self._qualified(name)
        if not found:
            raise model_error(written_in or name, f"{self._missing(name)} {hint}".strip())
        if len(found) > 1:
            options = " or ".join(f"{self._qualifier(origin)}.{column}" for origin, column in found)
            raise model_error(written_in or name, f"Column {name!r} is ambiguous. Write {options}.")
        origin, column = found[0]
        origin.require([column, *filter(None, map(origin.find, fallbacks))], self._new_files)
        for lookup in self.lookups:
            if lookup.input is origin:
                lookup.need(column)
        return origin, column

    def _missing(self, name: str) -> str:
        if folded(name) in map(folded, self._feed.columns):
            return f"{name!r} is under `columns`, but here it must be a column of {self._source.label}."
        joined = [column for lookup in self.lookups for column in lookup.input.names]
        return self._source.missing(name, [*self._feed.columns, *joined])

    def _qualifier(self, origin: InputColumns) -> str:
        return self._feed.name.partition("_")[2] if origin is self._source else origin.alias

    def _qualified(self, name: str) -> list[tuple[InputColumns, str]]:
        qualifier, _, rest = name.partition(".")
        named = [
            origin for origin in self.all if rest and folded(self._qualifier(origin)) == folded(qualifier)
        ]
        return [(origin, column) for origin in named if (column := origin.find(rest))]
