"""Put facts and dimensions together as the entries of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cubemine.sql import Engine
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import CYCLES, Calendar
from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.dimensions.groupings import Grouping, groupings_of
from cubemine.warehouse.propose.dimensions.lists import list_hierarchy, name_parts
from cubemine.warehouse.propose.dimensions.naming import level_names
from cubemine.warehouse.propose.dimensions.nesting import Hierarchy
from cubemine.warehouse.propose.dimensions.own import own_hierarchies
from cubemine.warehouse.propose.fact_columns import is_describing, listed_prices, not_linking, order_column
from cubemine.warehouse.propose.measures.choosing import Measures
from cubemine.warehouse.propose.measures.evidence import Numbers
from cubemine.warehouse.propose.measures.meanings import Meaning
from cubemine.warehouse.propose.roles import Schema, has_amounts, special_name
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.propose.tables.links import Link, subject_of
from cubemine.warehouse.propose.tables.view import View, unused_name
from cubemine.warehouse.propose.timing import Time, choose_time
from cubemine.warehouse.propose.vocabulary import family_of

_FIRST_DIMENSIONS = ("product", "market", "customer")


@dataclass(eq=False)
class DimensionDraft:
    view: View
    hierarchy: Hierarchy
    key: Field | None = None
    """Set if the dimension has a table of its own."""
    full_name: Sequence[Field] = ()
    """The parts of the leaf's name, if no one column holds it."""
    names: dict[Grouping, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.hierarchy.name

    @property
    def columns(self) -> list[Field]:
        groupings = [*self.hierarchy.levels, *self.hierarchy.attributes]
        return [column for each in groupings for column in (each.key, each.label) if column]


Role = tuple[DimensionDraft, Field | None]
"""A fact's dimension, and its column for it, unless the members come from its own rows."""


@dataclass
class FactDraft:
    view: View
    time: Time | None
    roles: list[Role]
    basket: list[Field]
    customer: Field | None
    measures: Measures

    @property
    def dates(self) -> tuple[Field, ...]:
        return self.time.fields if self.time else ()

    @property
    def columns(self) -> list[Field]:
        """Those that it reads, apart from its dimensions."""
        return [*self.measures.used, *self.dates, *self.basket, *filter(None, [self.customer])]


class Draft:
    def __init__(self, engine: Engine, schema: Schema) -> None:
        self._engine = engine
        self._schema = schema
        self._dimension_names = {TIME}
        self._fact_names: set[str] = set()
        self._field_names = {*Calendar().levels, *CYCLES}
        self._lists: dict[Table, DimensionDraft] = {}
        self._fact_tables = schema.facts()
        self.dimensions: list[DimensionDraft] = []
        self.facts = [self._fact(table) for table in self._fact_tables]
        self.dimensions.sort(key=_dimension_order)
        self._name_levels()

    def _fact(self, table: Table) -> FactDraft:
        joins = self._schema.fact_joins(table)
        own_tables = [table, *(link.target for link in joins)]
        links = self._dimension_links(own_tables)
        price_link, prices = listed_prices(table, links)
        view = View(
            self._engine, self._fact_name(table), table, [*joins, price_link] if price_link else joins
        )
        fields = [each for each in view.fields if each.table in own_tables]
        # A table that most rows have no match in cannot date them.
        sparse = {link.target for link in joins if link.matched < 0.5}
        time = choose_time(view, [each for each in fields if each.table not in sparse])
        dates = time.fields if time else ()
        order = order_column(fields)
        spare = [each for each in not_linking(fields, joins, links) if each not in (order, *dates)]

        roles: list[Role] = [(draft, None) for draft in self._own_dimensions(view, spare)]
        roles[:0] = [(self._list(link, links), link.ours) for link in links]
        roles.sort(key=lambda role: _dimension_order(role[0]))
        leaves = _leaves_by_family(roles)
        product = leaves.get("product")
        emails = (each for each in spare if each.words[-1:] == ("email",))
        customer = leaves.get("customer") or next(emails, None)

        numbers = Numbers(view, [each for each in spare if each.table is table], prices)
        numbers.examine(order, product, [*leaves.values(), *dates[-1:]])
        measures = Measures(view, numbers, product, self._field_names, main=table is self._fact_tables[0])
        measures.choose(has_time=time is not None)
        if order:
            measures.count("orders", order)
        if customer:
            measures.count("customers", customer)
        if not measures.used:
            measures.count("rows", None)
        has_days = time and not time.sql and time.grain == "day"
        visit = [customer, dates[0]] if customer and product and has_days else []
        return FactDraft(view, time, roles, [order] if order else visit, customer, measures)

    def _fact_name(self, table: Table) -> str:
        usual = "sales" if has_amounts(table, Meaning.PRICE) and table is self._fact_tables[0] else ""
        return unused_name([special_name(table) or usual, "_".join(table.words) or "facts"], self._fact_names)

    def _dimension_links(self, own_tables: Sequence[Table]) -> list[Link]:
        """`own_tables` are a fact's table and then those that it joins."""
        links = [
            link
            for table in own_tables
            for link in self._schema.links_from(table)
            if not self._schema.is_joined(link) and link.target not in (*own_tables, *self._fact_tables)
        ]
        return [link for link in links if link.ours.table is own_tables[0] or not _is_repeated(link, links)]

    def _own_dimensions(self, view: View, fields: Sequence[Field]) -> list[DimensionDraft]:
        found = []
        for hierarchy in own_hierarchies(view, groupings_of(view, [*filter(is_describing, fields)])):
            draft = DimensionDraft(view, hierarchy)
            same = (each for each in self.dimensions if _is_alike(each, draft))
            found.append(next(same, None) or self._added(draft))
        return found

    def _added(self, draft: DimensionDraft) -> DimensionDraft:
        leaf = level_names(draft.hierarchy.levels[-1], "")[0]
        draft.hierarchy.name = unused_name(
            [draft.name, leaf, f"{draft.view.name}_{leaf}"], self._dimension_names
        )
        self.dimensions.append(draft)
        return draft

    def _list(self, link: Link, siblings: Sequence[Link]) -> DimensionDraft:
        """The dimension for a table that facts refer to, with the tables that it refers to in turn."""
        table, subject = link.target, subject_of(link.key)
        if table in self._lists:
            return self._lists[table]
        elsewhere = {*self._fact_tables, *(each.target for each in siblings)}
        joins = self._schema.reached(table, lambda each: each.target not in elsewhere)
        family = family_of(subject) or family_of(table.words)
        is_place = family == "store" or not vocabulary.PLACES.keys().isdisjoint(subject)
        wanted = ["market" if is_place else family or "", "_".join(subject)]
        name = unused_name(wanted, self._dimension_names)
        view = View(self._engine, name, table, joins)
        draft = DimensionDraft(view, list_hierarchy(view, link.key, family), link.key)
        if link.key.is_id and not draft.hierarchy.levels[-1].label:
            draft.full_name = name_parts(table)
        needed = {each.table for each in draft.columns}
        for join in reversed(joins):
            needed |= {join.ours.table} if join.target in needed else set()
        draft.view = View(self._engine, name, table, [join for join in joins if join.target in needed])
        self._lists[table] = draft
        self.dimensions.append(draft)
        return draft

    def _name_levels(self) -> None:
        """Every level gets a name of its own, so that a query needs no prefix. Leaves choose first."""
        leaves = [(draft, draft.hierarchy.levels[-1]) for draft in self.dimensions]
        levels = [(draft, grouping) for draft in self.dimensions for grouping in draft.hierarchy.levels]
        rest = [(draft, grouping) for draft in self.dimensions for grouping in draft.hierarchy.attributes]
        for draft, grouping in [*(pair for pair in leaves if pair[1].family), *levels, *rest]:
            if grouping not in draft.names:
                leaf = draft.hierarchy.levels[-1]
                names = level_names(
                    grouping, leaf.family or "_".join(leaf.subject), in_levels=(draft, grouping) in levels
                )
                draft.names[grouping] = unused_name(names, self._field_names)


def _dimension_order(draft: DimensionDraft) -> int:
    return _FIRST_DIMENSIONS.index(draft.name) if draft.name in _FIRST_DIMENSIONS else len(_FIRST_DIMENSIONS)


def _leaves_by_family(roles: Sequence[Role]) -> dict[str, Field]:
    """The fact's column for its product, its customer and its store."""
    leaves = [(draft.hierarchy.levels[-1], column) for draft, column in reversed(roles)]
    return {leaf.family: column or leaf.key for leaf, column in leaves if leaf.family}


def _is_repeated(link: Link, links: Sequence[Link]) -> bool:
    """Whether a header refers to what the fact's own rows already do."""
    return any(
        each.target is link.target and each.ours.words == link.ours.words
        for each in links[: links.index(link)]
    )


def _is_alike(one: DimensionDraft, other: DimensionDraft) -> bool:
    """Whether two facts take a dimension from columns of the same names."""
    names = [[draft.view.column(each) for each in draft.columns] for draft in (one, other)]
    return not one.key and one.view is not other.view and names[0] == names[1]
