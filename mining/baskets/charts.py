"""Results that can draw themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cubemine.cubes.result import TableResult

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_MOST_POINTS = 2000


def _first_rules(result: TableResult) -> pd.DataFrame:
    frame = TableResult(result.table.slice(0, _MOST_POINTS)).to_pandas()
    sides = zip(frame.pop("antecedent"), frame.pop("consequent"), strict=True)
    return frame.assign(rule=[f"{', '.join(left)} → {', '.join(right)}" for left, right in sides])


def _tips() -> list[alt.Tooltip]:
    import altair as alt

    numbers = {"count": ",", "support": ".2%", "confidence": ".1%", "lift": ".2f"}
    return [alt.Tooltip("rule:N"), *(alt.Tooltip(f"{name}:Q", format=how) for name, how in numbers.items())]


class Rules(TableResult):
    """Rules, each with its measures."""

    def plot(self) -> alt.Chart:
        """Confidence against support, coloured by lift, for the first 2,000 rules."""
        import altair as alt

        frame = _first_rules(self)[["rule", "count", "support", "confidence", "lift"]]
        chart: alt.Chart = alt.Chart(frame, title="Association rules").mark_circle(size=70)
        return chart.encode(
            alt.X("support:Q", scale=alt.Scale(type="log"), axis=alt.Axis(format="~%")),
            alt.Y("confidence:Q", axis=alt.Axis(format="%")),
            alt.Color("lift:Q", scale=alt.Scale(type="log", scheme="viridis")),
            tooltip=_tips(),
        )


class ComparedRules(Rules):
    """The same rules in each member of a level."""

    def plot(self) -> alt.Chart:
        """A heat map of lift, by rule and member."""
        import altair as alt

        frame = _first_rules(self)
        level = frame.columns[0]
        chart: alt.Chart = alt.Chart(frame.rename(columns={level: "member"}), title="Lift").mark_rect()
        return chart.encode(
            alt.X("member:N", title=level, sort=None),
            alt.Y("rule:N", title=None, sort=None),
            alt.Color("lift:Q", scale=alt.Scale(scheme="viridis")),
            tooltip=[*_tips(), alt.Tooltip("contrast:N")],
        )
