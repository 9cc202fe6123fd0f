"""Put conditions, trees, rules and weights into the user's names and units."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from cubemine.cubes.results import shown
from cubemine.mining.features import Feature
from cubemine.mining.prediction.model.card import Card
from cubemine.mining.prediction.model.leaves import Condition, Leaf

RAISED, LOWERED, SEPARATOR = "raised by ", "lowered by ", "; "


def number_text(value: float) -> str:
    return np.format_float_positional(
        value, precision=max(6, len(f"{value:.0f}")), fractional=False, trim="-"
    )


def conditions_text(card: Card, conditions: Sequence[Condition]) -> dict[str, str]:
    """For each column that the conditions test, what they say of it together."""
    features, sources = card.features.varying, card.sources
    texts = {}
    for source in dict.fromkeys(sources[each.feature] for each in conditions):
        own = [each for each in conditions if sources[each.feature] == source]
        marks = [each.above for each in own if features[each.feature].marks_missing]
        bounds = [each for each in own if not features[each.feature].marks_missing]
        if any(marks) or not bounds:
            texts[source] = f"{source} is {'missing' if any(marks) else 'known'}"
        elif features[bounds[0].feature].category is None:
            texts[source] = _range_text(source, features[bounds[0].feature], bounds, is_known=bool(marks))
        else:
            texts[source] = _category_text(source, [(features[each.feature], each.above) for each in own])
    return texts


def _range_text(name: str, feature: Feature, conditions: Sequence[Condition], *, is_known: bool) -> str:
    low = max((each.threshold for each in conditions if each.above), default=-np.inf)
    high = min((each.threshold for each in conditions if not each.above), default=np.inf)
    least, most = map(number_text, feature.in_original_units(np.array([low, high])))
    text = f"{name} > {least}" if high == np.inf else f"{name} <= {most}"
    if np.isfinite(high - low):
        text = f"{least} < {text}"
    # A missing value counts as the mean, which is scaled to 0.
    return f"{text} (or missing)" if feature.missing and not is_known and low < 0 <= high else text


def _category_text(name: str, tests: Sequence[tuple[Feature, bool]]) -> str:
    if chosen := [feature for feature, holds in tests if holds]:
        return f"{name} = {shown(chosen[0].category)}"
    return f"{name} is not {' or '.join(shown(feature.category) for feature, _ in tests)}"


def _verdict(card: Card, leaf: Leaf) -> str:
    target = card.target
    if target.is_number:
        return f"{number_text(leaf.outputs[0])} ({leaf.rows:,} rows)"
    decided = int(target.decided(np.array([leaf.outputs]))[0])
    return f"{shown(target.labels[decided])} ({leaf.outputs[decided]:.0%} of {leaf.rows:,})"


def _joined(card: Card, conditions: Sequence[Condition]) -> str:
    return " and ".join(conditions_text(card, conditions).values())


def tree_lines(card: Card, leaves: Sequence[Leaf]) -> Iterator[str]:
    before: tuple[Condition, ...] = ()
    for leaf in leaves:
        path = leaf.conditions
        if not path:
            yield f"always {_verdict(card, leaf)}"
        for depth, condition in enumerate(path):
            if path[: depth + 1] != before[: depth + 1]:
                end = f": {_verdict(card, leaf)}" if depth == len(path) - 1 else ""
                yield f"{'|   ' * depth}{_joined(card, [condition])}{end}"
        before = path


def rule_lines(card: Card, rules: Sequence[Leaf]) -> Iterator[str]:
    for place, rule in enumerate(rules):
        start = (
            f"{'else ' if place else ''}if {_joined(card, rule.conditions)} then" if rule.conditions else ""
        )
        yield f"{start or ('otherwise' if place else 'always')} {_verdict(card, rule)}"


def leaf_reasons(card: Card, leaf: Leaf, output: int, most: int, *, is_rule: bool) -> str:
    """A rule is its own reason. Of a tree's path, it is the columns that moved the output most."""
    texts = conditions_text(card, leaf.conditions)
    if is_rule:
        return SEPARATOR.join(texts.values()) or "no rule applies"
    effects = dict.fromkeys(texts, 0.0)
    for condition in leaf.conditions:
        effects[card.sources[condition.feature]] += condition.effect[output]
    sign = 1 if sum(effects.values()) >= 0 else -1
    main = sorted(
        (name for name in effects if sign * effects[name] > 0), key=lambda name: -abs(effects[name])
    )
    return (
        (RAISED if sign > 0 else LOWERED) + SEPARATOR.join(texts[name] for name in main[:most])
        if main
        else ""
    )
