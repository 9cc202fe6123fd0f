"""Find the columns that have a part to play in a fact: its order number, its prices, its labels."""

import re
from collections.abc import Sequence

from cubemine.warehouse.propose import vocabulary
from cubemine.warehouse.propose.dimensions.groupings import describes
from cubemine.warehouse.propose.measures.meanings import Meaning, meaning_of
from cubemine.warehouse.propose.tables.fields import Field, Table
from cubemine.warehouse.propose.tables.links import Link, subject_of


def not_linking(fields: Sequence[Field], joins: Sequence[Link], links: Sequence[Link]) -> list[Field]:
    """Without the ids that tie tables together, and without a joined calendar's columns."""
    linking = {each for link in joins for each in (link.key, link.ours) if each.is_id}
    linking |= {link.ours for link in links}
    calendars = {link.target for link in joins if set(subject_of(link.key)) & {"time", "date", "day"}}
    return [each for each in fields if each not in linking and each.table not in calendars]


def is_describing(each: Field) -> bool:
    is_row_number = each.has("row", "line", "sequence", "index") and (each.is_id or each.kind == "number")
    is_row_number |= each.words == ("id",) and each.distinct == each.table.rows
    is_order = each.is_id and each.has(*vocabulary.ORDERS) and not each.has("status", "type")
    return meaning_of(each) is Meaning.LABEL and describes(each) and not (is_row_number or is_order)


def order_column(fields: Sequence[Field]) -> Field | None:
    def names_an_order(each: Field) -> bool:
        subject = [word for word in each.subject if word not in ("sales", "header")] or each.subject
        if not subject and each.is_id:
            subject = each.table.words[-1:]
        is_numbered = not subject and all(re.fullmatch(r"#\d+", text) for text in each.common)
        is_order = is_numbered or (len(subject) > 0 and set(subject) <= vocabulary.ORDERS)
        return is_order and each.kind != "date" and meaning_of(each) is Meaning.LABEL and each.filled > 0

    qualified = (each for each in fields if each.is_id and each.filled and each.subject[-1:] == ("order",))
    return next(filter(names_an_order, fields), None) or next(qualified, None)


def listed_prices(table: Table, links: Sequence[Link]) -> tuple[Link | None, list[Field]]:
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
