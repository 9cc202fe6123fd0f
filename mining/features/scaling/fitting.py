"""Learn features from raw values. Scale, skew, categories and missing values are dealt with here, once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cubemine.mining.features.population import SQL, Population
from cubemine.mining.features.scaling.features import Feature, Features, compressed, steadied
from cubemine.mining.features.scaling.moments import Moments, aggregated, finite_moments, moments_of

SKEW_LIMIT = 2.0
"""The skewness of an exponential distribution. A longer tail would leave most members in one cluster."""
KURTOSIS_LIMIT = 100
"""Tails at both ends, such as huge orders and their refunds, cancel in the skewness but not here."""
MOST_CATEGORIES = 30


def fit_features(
    population: Population,
    *,
    scale: bool = True,
    only: Sequence[int] | None = None,
    mark_missing: bool = False,
    logs: bool = True,
) -> Features:
    """Learn each value's centre and spread. Without `scale`, values are only centred.

    `only` has the positions of the variables to use. `mark_missing` makes a value's absence a feature too.
    Without `logs`, long tails are left as they are.
    """
    variables = population.variables
    notes: list[str] = []
    used = range(len(variables)) if only is None else only
    features = _numbers(population, [at for at in used if not variables[at].is_category], scale and logs)
    if mark_missing:
        features += [_mark(each, population.size) for each in features if 0 < each.missing < population.size]
    for at in used:
        features += _indicators(population, at, notes) if variables[at].is_category else []
    features.sort(key=lambda each: each.position)
    if scale:
        features = _in_units(features, [variables[each.position].group for each in features])
    notes += _notes(features, population)
    fitted = Features(tuple(features), population.size, variables, tuple(notes))
    return fitted.guarded() if population.is_part else fitted


def _numbers(population: Population, positions: list[int], logs: bool) -> list[Feature]:
    raw = dict(zip(positions, finite_moments(population, positions), strict=True))
    free = {at: moments for at, moments in raw.items() if logs and not population.variables[at].group}
    knees = _knees(population, free)
    logged = moments_of(population, [compressed(raw[at].value, knee) for at, knee in knees.items()])
    helped = {at: moments for at, moments in zip(knees, logged, strict=True) if _is_cured(raw[at], moments)}
    return [
        replace(
            _centred(population.names[at], at, helped.get(at, raw[at]), population.size),
            knee=knees[at] if at in helped else None,
        )
        for at in positions
    ]


def _has_tail(moments: Moments) -> bool:
    return abs(moments.skewness) > SKEW_LIMIT or moments.kurtosis > KURTOSIS_LIMIT


def _is_cured(raw: Moments, logged: Moments) -> bool:
    """A logarithm cures a tail. What it cannot halve comes from a group that lies apart, which is news."""
    if abs(raw.skewness) > SKEW_LIMIT and abs(logged.skewness) < abs(raw.skewness) / 2:
        return True
    # Kurtosis goes as the square of skewness.
    return raw.kurtosis > KURTOSIS_LIMIT and logged.kurtosis < raw.kurtosis / 4


def _centred(name: str, position: int, moments: Moments, size: int) -> Feature:
    spread = steadied(math.sqrt(moments.variance))
    centre = steadied(moments.mean, spread)
    squares = moments.count * (moments.variance + (moments.mean - centre) ** 2)
    missing = size - moments.count
    return Feature(name, position, missing, None, centre, spread, 1.0, squares, is_guarded=missing > 0)


def _knees(population: Population, raw: dict[int, Moments]) -> dict[int, float]:
    """The geometric mean of each skewed value's size, zeros aside. Unlike a median, it needs no sort."""
    skewed = {at: moments.value for at, moments in raw.items() if _has_tail(moments)}
    if not skewed:
        return {}
    sizes = aggregated(population, list(skewed.values()), "exp(avg(ln(nullif(abs({0}), 0))))")
    return {at: steadied(size) for at, (size,) in zip(skewed, sizes, strict=True)}


def _indicators(population: Population, position: int, notes: list[str]) -> list[Feature]:
    """A feature of 0 or 1 for each common category. Of just two, one says all."""
    name, size = population.names[position], population.size
    step = SQL["categories"].fill(
        column=population.values[position], rows=population.rows, most=MOST_CATEGORIES
    )
    rows = population.engine.rows(step)
    kinds = rows[0][-1] if rows else 0
    if kinds > MOST_CATEGORIES:
        notes.append(f"Of {kinds:,} values of {name}, all but the {MOST_CATEGORIES} commonest count as one.")
    counts = sorted((category, count) for category, count, _ in rows)
    features = []
    for category, count in counts[1:] if kinds == 2 else counts:
        title = name if kinds == 1 else f"{name} = {category or '(empty)'}"
        features.append(replace(_flag(title, position, count, size), category=category))
    return features


def _mark(feature: Feature, size: int) -> Feature:
    flag = _flag(f"{feature.name} is missing", feature.position, feature.missing, size)
    return replace(flag, marks_missing=True)


def _flag(name: str, position: int, count: int, size: int) -> Feature:
    share = count / size
    return _centred(name, position, Moments("", size, share, share * (1 - share), 0.0), size)


def _in_units(features: Sequence[Feature], groups: Sequence[str | None]) -> list[Feature]:
    """Each scaled alone, a rare category would lie far out, and many shares would outweigh all else."""
    variances: dict[str | None, float] = defaultdict(float)
    for feature, group in zip(features, groups, strict=True):
        variances[group] += feature.spread**2
    units = [
        (steadied(math.sqrt(variances[group])) if group else feature.spread) or 1.0
        for feature, group in zip(features, groups, strict=True)
    ]
    return [
        replace(feature, unit=unit, squares=feature.squares / unit**2)
        for feature, unit in zip(features, units, strict=True)
    ]


def _notes(features: Sequence[Feature], population: Population) -> list[str]:
    size, notes = population.size, {}
    for feature in features:
        variable = population.variables[feature.position]
        name = variable.heading
        if feature.missing and feature.spread:
            some = "some" if variable.kind == "amount" else f"{feature.missing:,}"
            notes[name] = f"{name} is missing for {some} of {size:,}; they count as average in it."
    if skewed := [feature.name for feature in features if feature.knee]:
        more = f" and {len(skewed) - 8} more" if len(skewed) > 8 else ""
        return [
            *notes.values(),
            f"Compared on a log scale, because of a long tail: {', '.join(skewed[:8])}{more}.",
        ]
    return list(notes.values())
