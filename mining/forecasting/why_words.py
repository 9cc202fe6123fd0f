"""An explanation in words."""

import math
from dataclasses import dataclass
from pathlib import PurePath

from cubemine.mining.forecasting.cells import Cells
from cubemine.mining.forecasting.effects import Effect, Effects
from cubemine.mining.forecasting.names import member_name, segment_name
from cubemine.mining.forecasting.splits import LargeRow, MixRate, Movers, PriceVolumeMix
from cubemine.mining.forecasting.words import counted, day_name, figure, listing, percent

_SEGMENTS_TOLD = 3
_DIMENSIONS_TOLD = 2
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
        self._formula, self._lattice = cells.formula, cells.lattice
        self._first, self._second = (side.name for side in cells.sides)
        self._over_time = all(side.span for side in cells.sides)
        self._change = float(effects.change)

    def paragraphs(self) -> tuple[str, ...]:
        found = self._segments() if len(self._effects.rows) > 1 else self._nothing()
        others = [self._large_row(), self._price_volume_mix(), self._mix_and_rate(), self._new_and_lost()]
        return tuple(filter(None, [self._headline(), found, " ".join(filter(None, others))]))

    def _growth(self, before: float, after: float) -> str:
        """A percentage of a loss or of a ratio would mislead."""
        return (
            percent(after / before - 1, "+") if self._formula.is_plain and before > 0 and after >= 0 else ""
        )

    def _headline(self) -> str:
        before, after = float(self._effects.before), float(self._effects.after)
        if not self._change:
            return f"{self._subject} came to {figure(after)} in both {self._first} and {self._second}."
        growth = self._growth(before, after).lstrip("+-")
        by = figure(abs(self._change)) + (f" ({growth})" if growth else "")
        first, second = f"{figure(before)} in {self._first}", f"{figure(after)} in {self._second}"
        if self._over_time:
            return (
                f"{self._subject} {'rose' if self._change > 0 else 'fell'} by {by}, from {first} to {second}."
            )
        return (
            f"{self._subject} came to {second}, {by} {'above' if self._change > 0 else 'below'} the {first}."
        )

    def _moved(self, row: Effect) -> str:
        before, after = float(row.before), float(row.after)
        if math.isnan(before) or (self._formula.is_plain and not before and after):
            return f"came from nothing to {figure(after)}"
        if math.isnan(after) or (self._formula.is_plain and not after and before):
            return f"went from {figure(before)} to nothing"
        if figure(before) == figure(after):
            return f"stayed at {figure(after)}"
        growth = self._growth(before, after).lstrip("+-")
        if growth and self._over_time:
            return f"{'rose' if after > before else 'fell'} {growth}"
        return f"went from {figure(before)} to {figure(after)}"

    def _segments(self) -> str:
        *segments, rest = self._effects.rows
        clauses = []
        for row in segments[:_SEGMENTS_TOLD]:
            name = ("the rest of " if row.shares_facts else "") + segment_name(row.members)
            moved = self._moved(row)
            if row.weights and row.mix is not None and abs(row.mix) > abs(row.effect) / 3:
                moved += f" as its weight went from {percent(row.weights[0])} to {percent(row.weights[1])}"
            clauses.append(f"{name} {moved} ({figure(float(row.effect), '+')})")
        stands = "segment stands" if len(segments) == 1 else "segments stand"
        led = ", led by these" if len(segments) > _SEGMENTS_TOLD else ""
        return (
            f"{len(segments)} {stands} out{led}: {'; '.join(clauses)}. "
            f"Everything else {self._moved(rest)} ({figure(float(rest.effect), '+')})."
        )

    def _nothing(self) -> str:
        if not self._lattice.hierarchies:
            return "Nothing stands out, as the cube has no other dimension to search."
        text = "Nothing stands out: no segment differs from the rest by more than chance would explain."
        clauses = [
            f"by {each.level}, {_named(each)}"
            for each in self._findings.largest[:_DIMENSIONS_TOLD]
            if _named(each)
        ]
        return f"{text} The largest differences are, {'; '.join(clauses)}." if clauses else text

    def _large_row(self) -> str:
        if (row := self._findings.large_row) is None:
            return ""
        about = [day_name(row.day)] if row.day else []
        about += [member_name(level, member) for level, member in row.members.items()]
        share = row.effect / self._change
        much = f"{percent(share)} of the change" if share <= 1 else "more than the whole change"
        return (
            f"A single row of {figure(row.value)} makes {much}: "
            f"{', '.join(about)} ({PurePath(row.file).name}, line {row.line})."
        )

    def _price_volume_mix(self) -> str:
        if (split := self._findings.price_volume_mix) is None:
            return ""
        volume, price, mix = (self._share_of_change(each) for each in (split.volume, split.price, split.mix))
        return f"Of the change, volume makes {volume}, price {price} and the {split.level} mix {mix}."

    def _share_of_change(self, value: float) -> str:
        negligible = abs(value) < 1e-9 * (abs(float(self._effects.before)) + abs(float(self._effects.after)))
        return "nothing" if negligible else figure(value, "+")

    def _mix_and_rate(self) -> str:
        if not self._findings.mix_and_rate:
            return ""
        split = self._findings.mix_and_rate[0]
        return (
            f"By {split.level}, the members' own rates make {self._share_of_change(split.rate)} of the change, "
            f"and the shift in their mix {self._share_of_change(split.mix)}."
        )

    def _new_and_lost(self) -> str:
        sentences = []
        words = ("New in", "Lost since") if self._over_time else ("Only in", "Only in")
        for word, side, found in zip(
            words, (self._second, self._first), (self._findings.new, self._findings.lost), strict=True
        ):
            notable = [each for each in found if abs(each.effect) > _NOTABLE_SHARE * abs(self._change)]
            if notable:
                sentences.append(f"{word} {side}: {listing(list(map(_group, notable[:_SEGMENTS_TOLD])))}.")
        return " ".join(sentences)


def _named(movers: Movers) -> str:
    return listing(
        [
            f"{member_name(movers.level, name)} ({figure(change, '+')})"
            for name, change in movers.largest
            if change
        ]
    )


def _group(movers: Movers) -> str:
    if movers.count <= len(movers.largest):
        return _named(movers)
    return f"{counted(movers.count, movers.level)} ({figure(movers.effect, '+')})"
