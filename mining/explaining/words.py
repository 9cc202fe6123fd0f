"""An explanation in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from cubemine.mining.explaining.cells import Cells
from cubemine.mining.explaining.effects import Effect, Effects
from cubemine.mining.explaining.splits import LargeRow, MixRate, Movers, PriceVolumeMix
from cubemine.mining.series.names import member_name, segment_name
from cubemine.mining.words import counted, day_name, decimals, listing, percent, plural

_MOST_TOLD = 3
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True)
class Findings:
    """Each is another reading of the same change, so they do not add to the segments' effects."""

    price_volume_mix: PriceVolumeMix | None
    mix_and_rate: tuple[MixRate, ...]
    new: tuple[Movers, ...]
    lost: tuple[Movers, ...]
    largest: tuple[Movers, ...]
    large_row: LargeRow | None


class WhyWords:
    def __init__(self, subject: str, cells: Cells, effects: Effects, findings: Findings) -> None:
        self._subject, self._effects, self._findings = subject, effects, findings
        self._formula, self._cells, self._sides = cells.formula, cells, cells.sides
        self._over_time = all(side.span for side in cells.sides)
        self._change = float(effects.change)
        sizes = [abs(float(each)) for each in (effects.before, effects.after)]
        whole = all(float(row.effect).is_integer() for row in effects.rows) and max(sizes) >= 100
        self._places = 0 if whole or isinstance(effects.change, int) else max(decimals(max(sizes)), 0)
        if not self._formula.is_plain and (largest := max(abs(row.effect) for row in effects.rows)):
            self._places = min(max(self._places, decimals(largest) - 1), self._places + 3)

    def paragraphs(self) -> tuple[str, ...]:
        found = self._segments() if len(self._effects.rows) > 1 else self._nothing()
        others = [self._large_row(), self._price_volume_mix(), self._mix_and_rate(), *self._new_and_lost()]
        return tuple(filter(None, [self._headline(), found, " ".join(filter(None, others))]))

    def _figure(self, value: float) -> str:
        return self._formula.unit.rounded(value, self._places)

    def _signed(self, value: float) -> str:
        return self._formula.unit.change(float(value), self._places)

    def _growth(self, before: float, after: float) -> str:
        """A percentage of a loss or of a ratio would mislead."""
        return percent(abs(after / before - 1)) if self._formula.is_plain and before > 0 <= after else ""

    def _headline(self) -> str:
        before, after = float(self._effects.before), float(self._effects.after)
        first, second = (
            f"{self._figure(value)} {side.phrase}"
            for value, side in zip((before, after), self._sides, strict=True)
        )
        if not self._change:
            return f"{self._subject} came to {first}, and the same {self._sides[1].phrase}."
        by = self._formula.unit.gap(self._change, max(self._places, decimals(self._change) - 2))
        by += f" ({growth})" if (growth := self._growth(before, after)) else ""
        if self._over_time:
            return (
                f"{self._subject} {'rose' if self._change > 0 else 'fell'} by {by}, from {first} to {second}."
            )
        return (
            f"{self._subject} came to {second}: {by} {'above' if self._change > 0 else 'below'} the {first}."
        )

    def _moved(self, row: Effect) -> str:
        before, after = float(row.before), float(row.after)
        if math.isnan(before) and math.isnan(after):
            return "has no value"
        start, end = ("nothing" if math.isnan(each) else self._figure(each) for each in (before, after))
        if start == end:
            return f"stayed at {end}"
        if self._over_time and 0 < after < 4 * before and (growth := self._growth(before, after)):
            return f"{'rose' if after > before else 'fell'} {growth}"
        return f"went from {start} to {end}"

    def _segments(self) -> str:
        *segments, rest = self._effects.rows
        clauses = []
        for row in segments[:_MOST_TOLD]:
            name = ("the rest of " if row.shares_facts else "") + segment_name(row.members)
            moved = self._moved(row)
            if row.weights and row.mix is not None and abs(row.mix) > abs(row.effect) / 3:
                moved += f" while its weight went from {percent(row.weights[0])} to {percent(row.weights[1])}"
            clauses.append(f"{name} {moved} ({self._signed(row.effect)})")
        opening = "One segment stands out" if len(segments) == 1 else f"{len(segments)} segments stand out"
        opening += ", led by these" if len(segments) > _MOST_TOLD else ""
        others = f"Everything else {self._moved(rest)} ({self._signed(rest.effect)})"
        text = f"{opening}: {'; '.join(clauses)}. {others}."
        if not (self._formula.adds_up or rest.mix is not None):
            text += " A segment's effect is how much of the change would go if its facts were left out."
        return text

    def _nothing(self) -> str:
        if not self._cells.lattice.hierarchies:
            return "Nothing stands out, as there is no other dimension to search."
        unlike = "moved unlike" if self._over_time else "differs from"
        sentences = [f"Nothing stands out: no segment {unlike} the rest by more than chance would explain."]
        for movers in self._findings.largest[: _MOST_TOLD - 1]:
            if named := self._named(movers):
                sentences.append(f"Among {plural(movers.level)}, the largest differences are {named}.")
        return " ".join(sentences)

    def _large_row(self) -> str:
        if (row := self._findings.large_row) is None:
            return ""
        about = [day_name(row.day)] if row.day else []
        about += [member_name(level, member) for level, member in row.members.items()]
        share = row.effect / self._change
        much = f"{percent(share)} of the change" if share <= 1 else "more than the whole change"
        place = f" ({PurePath(row.file).name}, line {row.line})" if row.file and row.line else ""
        return f"A single row of {self._figure(row.value)} makes {much}: {', '.join(about)}{place}."

    def _price_volume_mix(self) -> str:
        if (split := self._findings.price_volume_mix) is None or not (self._change or split.volume):
            return ""
        volume, price, mix = map(self._signed, (split.volume, split.price, split.mix))
        items = plural(split.level)
        return f"The change splits into volume ({volume}), price ({price}) and the mix of {items} ({mix})."

    def _mix_and_rate(self) -> str:
        if not (self._findings.mix_and_rate and self._change):
            return ""
        split = self._findings.mix_and_rate[0]
        return (
            f"The change splits into rate, within {plural(split.level)} ({self._signed(split.rate)}), "
            f"and mix, between them ({self._signed(split.mix)})."
        )

    def _new_and_lost(self) -> list[str]:
        first, second = (side.name for side in self._sides)
        titles = (
            (f"New {self._sides[1].phrase}", f"Lost since {first}")
            if self._over_time
            else (f"Only in {second}", f"Only in {first}")
        )
        groups = (self._groups(self._findings.new), self._groups(self._findings.lost))
        return [f"{title}: {text}." for title, text in zip(titles, groups, strict=True) if text]

    def _groups(self, found: Sequence[Movers]) -> str:
        texts = []
        for movers in found:
            share = abs(movers.effect / self._change) if self._change else 1
            if movers.count <= len(movers.largest) and share > _NOTABLE_SHARE / 5:
                texts.append(self._named(movers))
            elif share > _NOTABLE_SHARE:
                texts.append(f"{counted(movers.count, movers.level)} ({self._signed(movers.effect)})")
        return "; ".join(list(filter(None, texts))[:_MOST_TOLD])

    def _named(self, movers: Movers) -> str:
        shown = [(name, change) for name, change in movers.largest if round(change, self._places)]
        return listing(
            [f"{member_name(movers.level, name)} ({self._signed(change)})" for name, change in shown]
        )
