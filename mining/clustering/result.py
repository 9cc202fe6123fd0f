"""A clustering: one row per member as data, and a summary to read."""

from __future__ import annotations

import html
import math
import textwrap
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cubemine.cubes.output import html_table, shown, text_table
from cubemine.cubes.result import Rows, TableResult
from cubemine.mining.clustering import words
from cubemine.mining.clustering.kmeans import Partition
from cubemine.mining.clustering.sample import Sample
from cubemine.mining.clustering.seeding import nearest
from cubemine.mining.features import Features, Floats
from cubemine.sql.errors import QueryError

if TYPE_CHECKING:
    import altair as alt

_MEMBERS_LISTED = 60


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Clustering(TableResult):
    member: str | None
    """The column that names members, if there is one."""
    features: Features
    partition: Partition
    sample: Sample | None = None
    """The points that silhouettes were taken on. There are none if no feature varies."""
    silhouette: float | None = None
    """From -1 to 1: how much nearer members are to their own cluster than to the next."""
    silhouettes: list[float | None] = field(default_factory=lambda: [None])
    silhouette_by_k: dict[int, float] = field(default_factory=dict)
    """The k that were weighed, if none was given."""

    @property
    def k(self) -> int:
        return len(self.partition.sizes)

    @property
    def inertia(self) -> float:
        """The sum of squared distances from members to their cluster's mean, in scaled units."""
        return self.partition.inertia

    @property
    def explained(self) -> float:
        """The share of the scaled features' variance that lies between the clusters."""
        return 1 - self.inertia / self.features.squares if self.k > 1 else 0.0

    @property
    def descriptions(self) -> list[str]:
        return words.descriptions([each.name for each in self.features.varying], self._deviations)

    @property
    def _deviations(self) -> Floats:
        return self.partition.scaled_means * [each.unit / each.spread for each in self.features.varying]

    @property
    def summary(self) -> TableResult:
        """One row per cluster: its size, its members' mean of each measure, its silhouette, and words."""
        import pyarrow as pa

        rows = self._summary_rows()
        return TableResult(pa.table(list(map(list, zip(*rows.values, strict=True))), names=rows.columns))

    def _summary_rows(self) -> Rows:
        own = ("cluster", "members", "silhouette", "description")
        names = [f"mean {each.name}" if each.name in own else each.name for each in self.features.all]
        clusters = zip(
            self.partition.sizes, self.partition.means, self.silhouettes, self.descriptions, strict=True
        )
        values = [
            (number, int(size), *(None if math.isnan(mean) else mean for mean in means.tolist()), width, text)
            for number, (size, means, width, text) in enumerate(clusters, 1)
        ]
        return Rows((*own[:2], *names, *own[2:]), values, len(values))

    def _verdict(self) -> list[str]:
        lines = [f"Figures are means over each cluster's members, {len(self):,} in all."]
        if self.silhouette is not None and self.sample is not None:
            about = "" if self.sample.is_complete else "about "
            lines.append(
                f"The clusters {words.separation(self.silhouette)} "
                f"(silhouette {about}{self.silhouette:.2f}). "
                f"They account for {self.explained:.0%} of the variance."
            )
        return lines

    def _member_lists(self) -> list[str]:
        if self.member is None or len(self) > _MEMBERS_LISTED:
            return []
        members: dict[int, list[str]] = {}
        for row in self.table.select([self.member, "cluster"]).to_pylist():
            members.setdefault(row["cluster"], []).append(shown(str(row[self.member])))
        return [f"{number}: {', '.join(names)}" for number, names in sorted(members.items())]

    def to_text(self, limit: int | None = None) -> str:
        prose = (textwrap.fill(line, 100) for line in (*self._member_lists(), *self._verdict()))
        return "\n".join([text_table(self._summary_rows()), "", *prose])

    def _repr_html_(self) -> str:
        prose = (*self._member_lists(), *self._verdict(), *self.notes)
        return html_table(self._summary_rows()) + "".join(f"<p>{html.escape(line)}</p>" for line in prose)

    def plot(self, x: str | None = None, y: str | None = None) -> alt.Chart:
        """Members by two measures, by default the two that tell the clusters apart best."""
        from cubemine.mining.clustering.chart import best_axes, scatter

        if self.sample is None:
            raise QueryError("There is nothing to plot: no measure varies.")
        features = self.features.varying
        chosen = best_axes([each.name for each in features], self._deviations, x, y)
        legend = [f"{number}: {text}" for number, text in enumerate(self.descriptions, 1)]
        return scatter(
            [(features[at], self.sample.points[:, at]) for at in chosen],
            [legend[label] for label in nearest(self.sample, self.partition.centres)],
            legend,
            f"{len(self):,} members" + ("" if self.sample.is_complete else ", sampled"),
        )
