"""The basket miners' results, each of which can draw itself."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cubemine.cubes.charts.axes import distinct_labels, number
from cubemine.cubes.charts.marks import HEIGHT, MOST_BARS, TIP, WIDTH, bars, first_of, heat_map, spec
from cubemine.cubes.results import PREVIEW_ROWS, TableResult, formatted, html_table, shown

if TYPE_CHECKING:
    from cubemine.cubes.charts import Spec

_MOST_POINTS = 2000
_STYLES = {"count": "#,##0", "support": "0.00%", "confidence": "0.0%", "lift": "0.00", "score": "0.000"}

_Row = dict[str, Any]


def _rule(row: _Row) -> str:
    return f"{shown(row['antecedent'])} → {shown(row['consequent'])}"


def _tip(name: str, row: _Row) -> str:
    figures = [f"{field} {formatted(row[field], style)}" for field, style in _STYLES.items() if field in row]
    return " · ".join([name, *figures, *filter(None, [row.get("contrast"), row.get("reason")])])


class _Mined(TableResult):
    def _first(self, count: int) -> list[_Row]:
        rows: list[_Row] = self.table.slice(0, count).to_pylist()
        return rows

    def _bars(self, title: str, labels: list[str], field: str, meaning: str) -> Spec:
        rows = self._first(MOST_BARS)
        return bars(
            title,
            labels,
            [row[field] for row in rows],
            value_title=meaning,
            style=_STYLES[field],
            tips=list(map(_tip, labels, rows)),
            subtitle=first_of(len(rows), len(self)),
        )

    def _repr_html_(self) -> str:
        rows = self.fetch(PREVIEW_ROWS)
        return html_table(replace(rows, formats=tuple(map(_STYLES.get, rows.columns))))


class Itemsets(_Mined):
    def chart(self) -> Spec:
        """The support of the first sets."""
        labels = [" + ".join(map(shown, row["items"])) for row in self._first(MOST_BARS)]
        return self._bars("Items that sell together", labels, "support", "share of baskets")


class Sequences(_Mined):
    def chart(self) -> Spec:
        """The support of the first sequences."""
        labels = [" → ".join(map(shown, row["sequence"])) for row in self._first(MOST_BARS)]
        return self._bars("Items bought one after another", labels, "support", "share of customers")


class NextItems(_Mined):
    def chart(self) -> Spec:
        """Each item's score; or across all customers, how many of them it is offered to."""
        if "customer" not in self.table.column_names:
            labels = [shown(row["item"]) for row in self._first(MOST_BARS)]
            return self._bars("Likely to be bought next", labels, "score", "score")
        offers = Counter(
            {each["values"]: each["counts"] for each in self.table["item"].value_counts().to_pylist()}
        )
        items = sorted(offers, key=lambda item: (-offers[item], item))
        return bars(
            "Likely to be bought next",
            list(map(shown, items)),
            [offers[item] for item in items],
            value_title="customers with it on their list",
        )


class Rules(_Mined):
    """Rules, each with its measures."""

    def chart(self) -> Spec:
        """A few rules by name, with their lift; or many as confidence against support, coloured by lift."""
        rows = self._first(_MOST_POINTS)
        if len(rows) <= MOST_BARS:
            return self._bars("Association rules", list(map(_rule, rows)), "lift", "lift")
        records = [
            {field: number(row[field]) for field in ("support", "confidence", "lift")}
            | {"tip": _tip(_rule(row), row)}
            for row in rows
        ]
        measured = {"type": "quantitative", "axis": {"format": "~%"}}
        encoding = {
            "x": {"field": "support", **measured, "scale": {"type": "log", "nice": False, "padding": 10}},
            "y": {"field": "confidence", **measured},
            "color": {"field": "lift", "type": "quantitative", "scale": {"type": "log", "scheme": "viridis"}},
            **TIP,
        }
        return spec(
            "Association rules",
            records,
            subtitle=first_of(len(rows), len(self), "rules"),
            mark={"type": "circle", "size": 50},
            encoding=encoding,
            width=WIDTH,
            height=HEIGHT + 60,
        )


class ComparedRules(Rules):
    """The same rules in each member of a level."""

    def chart(self) -> Spec:
        """A heat map of lift, by rule and member."""
        level = self.table.column_names[2]
        by_rule: dict[str, list[_Row]] = {}
        for row in self._first(_MOST_POINTS):
            by_rule.setdefault(_rule(row), []).append(row)
        rules = list(by_rule)[:MOST_BARS]
        records: list[_Row] = [
            {
                "down": rule,
                "across": member,
                "value": number(row["lift"]),
                "tip": _tip(f"{rule}, {member}", row),
            }
            | {"text": formatted(row["lift"], _STYLES["lift"])}
            for rule in rules
            for row, member in zip(
                by_rule[rule], distinct_labels(shown(each[level]) for each in by_rule[rule]), strict=True
            )
        ]
        members = list(dict.fromkeys(record["across"] for record in records))
        subtitle = first_of(len(rules), len(self) // max(len(members), 1), "rules")
        return heat_map(f"Lift by {level}", records, down=rules, across=members, middle=1, subtitle=subtitle)
