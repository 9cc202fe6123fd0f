"""Put facts and dimensions together as the entries of a model file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cubemine.sql import Engine
from cubemine.warehouse.model import TIME
from cubemine.warehouse.periods import CYCLES, Calendar
from cubemine.warehouse.propose import hierarchies, vocabulary
from cubemine.warehouse.propose.fields import Field, Table
from cubemine.warehouse.propose.hierarchies import Hierarchy, Thing, family_of
from cubemine.warehouse.propose.links import Link, subject_of
from cubemine.warehouse.propose.lists import list_hierarchy, name_parts
from cubemine.warehouse.propose.meanings import Meaning, meaning_of
from cubemine.warehouse.propose.measures import Measures
from cubemine.warehouse.propose.naming import level_names
from cubemine.warehouse.propose.roles import Schema, has_amounts, special_name
from cubemine.warehouse.propose.timing import Time, choose_time
from cubemine.warehouse.propose.view import View, unused_name

_FIRST_DIMENSIONS = ("product", "market", "customer")


@dataclass(eq=False)
class DimensionDraft:
    view: View
    hierarchy: Hierarchy
    key: Field | None = None
    """Set if the dimension has a table of its own."""
    full_name: Sequence[Field] = ()
    """The parts of the leaf's name, if no one column holds it."""
    names: dict[Thing, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.hierarchy.name


@dataclass
class FactDraft:
    view: View
    time: Time | None
    roles: list[tuple[DimensionDraft, Field | None]]
    basket: list[Field]
    customer: Field | None
    measures: Measures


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
        schema, is_main = self._schema, table is self._fact_tables[0]
        joins = schema.fact_joins(table)
        own_tables = [table, *(link.target for link in joins)]
        links = [
            link for each in own_tables for link in schema.links_from(each) if not schema.is_joined(link)
        ]
        links = [link for link in links if link.target not in (*own_tables, *self._fact_tables)]
        links = [link for link in links if link.ours.table is table or not _is_repeated(link, links)]
        price_link, prices = _listed_prices(table, links)
        usual = "sales" if has_amounts(table, Meaning.PRICE) and is_main else ""
        name = unused_name([special_name(table) or usual, "_".join(table.words) or "facts"], self._fact_names)
        view = View(self._engine, name, table, [*joins, price_link] if price_link else joins)
        fields = [each for each in view.fields if each.table in own_tables]
        # A table that most rows have no match in cannot date them.
        sparse = {link.target for link in joins if link.matched < 0.5}
        time = choose_time(view, [each for each in fields if each.table not in sparse])
        order = _order_column(fields)

        linking = {each for link in joins for each in (link.key, link.ours) if each.is_id} | {
            each.ours for each in links
        }
        calendars = {link.target for link in joins if set(subject_of(link.key)) & {"time", "date", "day"}}
        spare = [each for each in fields if each not in linking and each.table not in calendars]
        spare = [each for each in spare if each is not order and each not in (time.fields if time else ())]
        own = self._own_dimensions(view, [each for each in spare if _is_describing(each)])
        roles: list[tuple[DimensionDraft, Field | None]] = [
            (self._list(link, links), link.ours) for link in links
        ]
        roles = sorted([*roles, *((each, None) for each in own)], key=lambda role: _dimension_order(role[0]))
        leaves = {draft: column or draft.hierarchy.levels[-1].key for draft, column in reversed(roles)}
        by_family = {draft.hierarchy.levels[-1].family: column for draft, column in leaves.items()}
        customer = by_family.get("customer") or next(
            (each for each in spare if each.words[-1:] == ("email",)), None
        )

        measures = Measures(
            view, [each for each in spare if each.table is table], prices, self._field_names, is_main
        )
        owners = [each for family, each in by_family.items() if family]
        measures.choose(
            order,
            by_family.get("product"),
            [*owners, *(time.fields[-1:] if time else ())],
            has_time=time is not None,
        )
        if order:
            measures.count("orders", order)
        if customer:
            measures.count("customers", customer)
        if not measures.used:
            measures.count("rows", None)
        basket = [order] if order else []
        if (
            not order
            and customer
            and time
            and not time.sql
            and time.grain == "day"
            and "product" in by_family
        ):
            basket = [customer, time.fields[0]]
        return FactDraft(view, time, roles, basket, customer, measures)

    def _own_dimensions(self, view: View, fields: Sequence[Field]) -> list[DimensionDraft]:
        found = []
        for hierarchy in hierarchies.own_hierarchies(view, hierarchies.things_of(view, fields)):
            same = (each for each in self.dimensions if not each.key and _is_alike(each, view, hierarchy))
            found.append(next(same, None) or self._added(DimensionDraft(view, hierarchy)))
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
        needed = {each.table for thing in _things(draft) for each in (thing.key, thing.label) if each}
        for join in reversed(joins):
            needed |= {join.ours.table} if join.target in needed else set()
        draft.view = View(self._engine, name, table, [join for join in joins if join.target in needed])
        self._lists[table] = draft
        self.dimensions.append(draft)
        return draft

    def _name_levels(self) -> None:
        """Every level gets a name of its own, so that a query needs no prefix. Leaves choose first."""
        leaves = [(draft, draft.hierarchy.levels[-1]) for draft in self.dimensions]
        levels = [(draft, thing) for draft in self.dimensions for thing in draft.hierarchy.levels]
        rest = [(draft, thing) for draft in self.dimensions for thing in draft.hierarchy.attributes]
        for draft, thing in [*(pair for pair in leaves if pair[1].family), *levels, *rest]:
            if thing not in draft.names:
                leaf = draft.hierarchy.levels[-1]
                names = level_names(
                    thing, leaf.family or "_".join(leaf.subject), in_levels=(draft, thing) in levels
                )
                draft.names[thing] = unused_name(names, self._field_names)


def _things(draft: DimensionDraft) -> list[Thing]:
    return [*draft.hierarchy.levels, *draft.hierarchy.attributes]


def _dimension_order(draft: DimensionDraft) -> int:
    return _FIRST_DIMENSIONS.index(draft.name) if draft.name in _FIRST_DIMENSIONS else len(_FIRST_DIMENSIONS)


def _is_repeated(link: Link, links: Sequence[Link]) -> bool:
    """Whether a header refers to what the fact's own rows already do."""
    return any(
        each.target is link.target and each.ours.words == link.ours.words
        for each in links[: links.index(link)]
    )


def _is_alike(draft: DimensionDraft, view: View, hierarchy: Hierarchy) -> bool:
    def columns(view: View, hierarchy: Hierarchy) -> list[str]:
        things = [*hierarchy.levels, *hierarchy.attributes]
        return [view.column(each) for thing in things for each in (thing.key, thing.label) if each]

    return draft.view is not view and columns(draft.view, draft.hierarchy) == columns(view, hierarchy)


def _is_describing(each: Field) -> bool:
    is_row_number = each.has("row", "line", "sequence", "index") and (each.is_id or each.kind == "number")
    is_row_number |= each.words == ("id",) and each.distinct == each.table.rows
    is_order = each.is_id and each.has(*vocabulary.ORDERS) and not each.has("status", "type")
    return (
        meaning_of(each) is Meaning.LABEL and hierarchies.describes(each) and not (is_row_number or is_order)
    )


def _order_column(fields: Sequence[Field]) -> Field | None:
    def names_an_order(each: Field) -> bool:
        subject = [word for word in each.subject if word not in ("sales", "header")] or each.subject
        if not subject and each.is_id:
            subject = each.table.words[-1:]
        is_numbered = not subject and all(re.fullmatch(r"#\d+", text) for text in each.common)
        is_order = is_numbered or (len(subject) > 0 and set(subject) <= vocabulary.ORDERS)
        return is_order and each.kind != "date" and meaning_of(each) is Meaning.LABEL and each.filled > 0

    qualified = (each for each in fields if each.is_id and each.filled and each.subject[-1:] == ("order",))
    return next(filter(names_an_order, fields), None) or next(qualified, None)


def _listed_prices(table: Table, links: Sequence[Link]) -> tuple[Link | None, list[Field]]:
    """Where a fact has only quantities, the prices and costs in its list of products."""
    meanings = {meaning_of(each) for each in table.fields}
    if Meaning.QUANTITY not in meanings or meanings & {Meaning.REVENUE, Meaning.PRICE}:
        return None, []
    for link in links:
        prices = [each for each in link.target.fields if meaning_of(each) is Meaning.PRICE]
        costs = [each for each in link.target.fields if meaning_of(each) is Meaning.COST]
        if prices:
            return link, prices + ([] if Meaning.COST in meanings else costs)
    return None, []
