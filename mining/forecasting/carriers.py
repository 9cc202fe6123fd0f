"""The members that carry a forecast's change."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from cubemine.cubes.levels import Level
from cubemine.mining.forecasting.measure_panel import MeasurePanel
from cubemine.mining.forecasting.outlook import Outlook
from cubemine.mining.series import facts
from cubemine.mining.series.arrays import Floats, zeroed
from cubemine.mining.series.formula import Kind
from cubemine.mining.series.names import Members
from cubemine.mining.series.ratios import mix_and_rate

_MOST_LEVELS = 3
_MOST_MEMBERS = 3
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Carrier:
    level: str
    member: str
    change: float


def find_carriers(outlook: Outlook, baseline: int) -> list[Carrier]:
    """For each dimension, the members whose next period differs most from row `baseline`."""
    if any(part.kind is Kind.STATISTIC for part in outlook.formula.parts):
        return []
    carriers = []
    for level in _levels(outlook):
        panel = MeasurePanel(outlook, (level,))
        changes, codes = zeroed(_changes(panel, baseline)), panel.series.codes[level]
        members = Members(outlook.bound, level, codes)
        # Those that move with the total come first, then the largest that moves against it.
        pull = changes * np.sign(changes.sum())
        order = np.lexsort([members.ranks(codes), -pull.round(9)])
        leading = order[:_MOST_MEMBERS][pull[order[:_MOST_MEMBERS]] > 0]
        chosen = [*leading, *order[-1:][pull[order[-1:]] < 0]]
        carriers += [
            Carrier(level.field, members.name(codes[each]), float(changes[each]))
            for each in chosen
            if abs(changes[each]) > _LEAST_SHARE * np.abs(changes).max()
        ]
    return carriers


def _levels(outlook: Outlook) -> list[Level]:
    """Each dimension's coarsest level that has several members in the slice."""
    options = (
        next((each for each in hierarchy if outlook.is_small(each) and len(outlook.series[each,]) > 1), None)
        for hierarchy in facts.main_hierarchies(outlook.bound)
    )
    levels = list(islice(filter(None, options), _MOST_LEVELS + 1))
    # What one customer will buy is guesswork, so customers are named only for want of anything else.
    return ([level for level in levels if level.name != "customer"] or levels)[:_MOST_LEVELS]


def _changes(panel: MeasurePanel, baseline: int) -> Floats:
    before = zeroed(panel.part_values(baseline))
    after = np.stack([fit.forecast[panel.timeline.skipped] for fit in panel.parts])
    if not panel.formula.parts_add_up:
        return panel.formula(after) - panel.formula(before)
    if ratio := panel.formula.ratio:
        members = np.stack([before, after])[:, list(ratio)]
        mix, rate = mix_and_rate(members.sum(axis=2), members)
        return panel.formula.scale * (mix + rate)
    start = before.sum(axis=1, keepdims=True)
    return panel.formula(start + after - before) - panel.formula(start)
