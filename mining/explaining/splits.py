"""Other ways to read a change: price, volume and mix; members that came and went; a single large row."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import sqlglot
from sqlglot import exp

from cubemine.cubes.levels import Level
from cubemine.cubes.trees import DIALECT
from cubemine.mining.explaining.cells import Cells
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Floats, Ints, quotient, zeroed
from cubemine.mining.series.formula import Kind
from cubemine.mining.series.names import Members, segment_names
from cubemine.mining.series.ratios import mix_and_rate
from cubemine.sql import literal, quote, steps
from cubemine.warehouse import star

_MONEY = re.compile(r"revenue|sales|turnover|amount|spend|cost|gmv|value", re.IGNORECASE)
_QUANTITY = re.compile(r"unit|quantity|qty|volume", re.IGNORECASE)
_ITEM = re.compile(r"product|item|sku|article", re.IGNORECASE)
_LASTING_SHARE = 0.95
_MOST_ITEMS = 50_000
_MEMBERS_NAMED = 3
_LARGE_ROW_SHARE = 0.25


@dataclass(frozen=True)
class PriceVolumeMix:
    """They add up to the change. `mix` is the shift between members of `level`, new and lost ones too."""

    level: str
    price: float
    volume: float
    mix: float


@dataclass(frozen=True)
class MixRate:
    """They add up to a ratio's change: members of `level` changed in weight, or their own ratios moved."""

    level: str
    mix: float
    rate: float


@dataclass(frozen=True)
class Movers:
    """Some members of one level, what they add to the change, and the largest of them with their changes."""

    level: str
    count: int
    effect: float
    largest: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class LargeRow:
    file: str | None
    line: int | None
    """A limited role is told neither."""
    day: date | None
    members: dict[str, str]
    value: float
    effect: float
    """The value, or its opposite for a row of the first side."""


def _by_member(cells: Cells, level: Level) -> tuple[Ints, Floats, Floats]:
    """Codes, rows by side, and values by side and part."""
    pairs = cells.pairs
    codes, groups = np.unique(pairs.codes[level], return_inverse=True)
    rows: Floats = np.array([np.bincount(groups, side) for side in pairs.rows], float)
    return codes, rows, np.array([[np.bincount(groups, part) for part in side] for side in pairs.values])


def ratio_splits(cells: Cells) -> list[MixRate]:
    """Mix and rate at each level whose members mostly have facts on both sides, the largest mix first."""
    formula, splits = cells.formula, []
    if formula.ratio is None or not formula.parts_add_up:
        return []
    for level in (above for finest in cells.finest for above in finest.path):
        _, rows, values = _by_member(cells, level)
        members = values[:, list(formula.ratio)]
        bottoms = np.abs(members[:, 1])
        lasting = bottoms[:, rows.all(axis=0)].sum() > _LASTING_SHARE * bottoms.sum()
        if rows.shape[1] > 1 and (lasting or level.parent is None):
            effects = mix_and_rate(members.sum(axis=2), members)
            splits.append(
                (lasting, MixRate(level.field, *(formula.scale * float(each.sum()) for each in effects)))
            )
    return [
        split for _, split in sorted(splits, key=lambda each: (not each[0], -round(abs(each[1].mix), 12)))
    ]


def price_volume_mix(cells: Cells) -> PriceVolumeMix | None:
    formula = cells.formula
    quantity = _quantity(cells)
    is_money = _MONEY.search(formula.name) and not _QUANTITY.search(formula.name)
    hierarchies = [each for each in cells.lattice.hierarchies if not each[0].is_attribute]
    items = next(
        (each for each in hierarchies if any(_ITEM.search(f"{at.role} {at.name}") for at in each)), None
    )
    if not (
        quantity and is_money and formula.is_plain and formula.parts[0].kind is Kind.FLOW and hierarchies
    ):
        return None
    items = items or hierarchies[0]
    level = [items[0], *(each for each in items if cells.lattice.members[each] <= _MOST_ITEMS)][-1]
    fetched = [facts.fetch(side.bound, [level], [formula.parts[0].sql, quantity]) for side in cells.sides]
    codes = np.unique(np.concatenate([each[0] for each, _ in fetched]))
    money, units = np.zeros((2, 2, len(codes)))
    for side, ((found,), values) in enumerate(fetched):
        money[side, np.searchsorted(codes, found)], units[side, np.searchsorted(codes, found)] = zeroed(
            values
        )
    if not (units.sum(axis=1) > 0).all() or quantity == formula.parts[0].sql:
        return None
    prices, both = quotient(money, units), (units > 0).all(axis=0)
    price = float(((prices[1] - prices[0]) * units[1])[both].sum())
    volume = float((units[1].sum() / units[0].sum() - 1) * money[0].sum())
    return PriceVolumeMix(level.field, price, volume, float(money[1].sum() - money[0].sum()) - price - volume)


def _quantity(cells: Cells) -> str | None:
    """The sum of units: the model's `quantity`, or else a plain sum that is named as units are."""
    fact = cells.bound.fact
    if fact.quantity and fact.quantity in fact.columns:
        return f"SUM({quote(fact.quantity)})"
    for measure in fact.measures.values():
        is_sum = isinstance(sqlglot.parse_one(measure.sql, dialect=DIALECT), exp.Sum)
        if is_sum and _QUANTITY.search(measure.name) and not measure.over_time:
            return measure.sql
    return None


def _movers(cells: Cells, level: Level, codes: Ints, changes: Floats) -> Movers:
    near = np.abs(changes) >= np.sort(np.abs(changes))[-_MEMBERS_NAMED:][0]
    members = Members(cells.bound, level, codes[near])
    order = np.lexsort([members.ranks(codes[near]), -np.abs(changes[near]).round(9)])[:_MEMBERS_NAMED]
    largest = tuple((members.name(codes[near][each]), float(changes[near][each])) for each in order)
    return Movers(level.field, len(codes), float(changes.sum()), largest)


def new_and_lost(cells: Cells) -> tuple[list[Movers], list[Movers]]:
    """For each dimension's finest level, the members with facts on the second side only, and on the first."""
    new: list[Movers] = []
    lost: list[Movers] = []
    for level in cells.finest if cells.formula.adds_up else []:
        codes, rows, values = _by_member(cells, level)
        for found, only in ((new, rows[0] == 0), (lost, rows[1] == 0)):
            if only.any() and not level.is_attribute:
                found.append(_movers(cells, level, codes[only], (values[1, 0] - values[0, 0])[only]))
    return new, lost


def largest_changes(cells: Cells) -> list[Movers]:
    """For each dimension, at its finest level of a size to take in at a glance."""
    found = []
    for finest in cells.finest if cells.formula.adds_up else []:
        options = [(level, *_by_member(cells, level)) for level in finest.path]
        options = [each for each in options if len(each[1]) > 1]
        for level, codes, _, values in [each for each in options if len(each[1]) <= 30][-1:] or options[:1]:
            found.append(_movers(cells, level, codes, values[1, 0] - values[0, 0]))
    return found


def large_row(cells: Cells, change: float) -> LargeRow | None:
    """A row that makes much of the change, and has no like on the other side."""
    if not (cells.formula.adds_up and change):
        return None
    found = {side: rest for side, *rest in cells.engine.rows(steps("why")["extremes"])}
    if len(found) < 2 or min(rows for _, _, rows in found.values()) < 2:
        return None
    options = []
    for side, sign in ((0, -1), (1, 1)):
        end = 0 if sign * change > 0 else 1
        value, counterpart = found[side][end] or 0.0, found[1 - side][end] or 0.0
        if sign * value * change > 0 and abs(value) > 1.5 * counterpart * np.sign(value):
            options.append((abs(value) - max(counterpart * np.sign(value), 0), side, value, sign))
    unmatched, side, value, sign = max(options, default=(0, 0, 0, 0))
    return _located(cells, side, value, sign) if unmatched >= _LARGE_ROW_SHARE * abs(change) else None


def _located(cells: Cells, number: int, value: float, sign: int) -> LargeRow:
    side = cells.sides[number]
    leaves = [each[-1] for each in cells.lattice.hierarchies if not each[0].is_attribute]
    more: dict[str, Level | str] = {"file": star.FILE}
    if side.bound.fact.has_time:
        more["day"] = facts.DAY
    step = steps("why")["extreme_row"].fill(
        facts=cells.side_rows[number].facts(leaves, more=more),
        fields=", ".join(["day" if "day" in more else "NULL", *(cells.names[level] for level in leaves)]),
        value=cells.side_rows[number].row_value(0),
        extreme=literal(float(value)),
    )
    file, line, day, *codes = cells.engine.row(step)
    members = segment_names(side.bound, tuple(zip(leaves, codes, strict=True)), unique=False)
    if side.bound.is_limited:
        return LargeRow(None, None, day, members, value, sign * value)
    path = cells.engine.value(f"SELECT any_value(path) FROM meta.files WHERE file = {int(file)}")
    return LargeRow(path, line, day, members, value, sign * value)
