"""A clustering: one row per member as data, and a summary to read."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from cubemine.cubes.cube import Cube
from cubemine.cubes.results import Rows, TableResult, html_table, shown, text_table
from cubemine.mining.clustering import words
from cubemine.mining.clustering.methods.search import MEMBERS_NAMED, Findings
from cubemine.mining.clustering.points.partition import Partition
from cubemine.mining.clustering.points.sample import Sample
from cubemine.mining.clustering.points.spaces import Space
from cubemine.mining.clustering.settings import CHARTS, Settings
from cubemine.mining.features import Features
from cubemine.sql.errors import QueryError, suggest

if TYPE_CHECKING:
    from cubemine.cubes.charts import Spec
    from cubemine.warehouse.access import Warehouse
    from cubemine.warehouse.origin import Origin

_CLUSTERS_SHOWN = 200
_MEANS_SHOWN = 8


@dataclass(frozen=True)
class Source:
    cube: Cube
    member: str
    origin: Origin | None


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Clustering(TableResult):
    member: str | None
    """The column that names members, if there is one."""
    settings: Settings
    partition: Partition
    findings: Findings
    sample: Sample | None = None
    """The points that silhouettes were taken on. There are none if no feature varies."""
    silhouette: float | None = None
    """From -1 to 1: how much nearer members are to their own cluster than to the next."""
    silhouettes: list[float | None] = field(default_factory=lambda: [None])
    source: Source | None = None
    """Set for a cube's members or facts."""
    default_chart: str | None = None

    @property
    def k(self) -> int:
        return len(self.partition.sizes)

    @property
    def _space(self) -> Space:
        return self.partition.labeller.space

    @property
    def features(self) -> Features:
        return self._space.features

    @property
    def silhouette_by_k(self) -> dict[int, float]:
        """The k that were weighed, if none was given."""
        return self.findings.silhouette_by_k

    @property
    def threshold(self) -> float | None:
        """The one that was given or chosen."""
        return self.findings.threshold

    @property
    def inertia(self) -> float:
        """The sum of squared distances from members to their cluster's mean, in scaled units."""
        return self.partition.inertia

    @property
    def explained(self) -> float:
        """The share of the coordinates' variance that lies between the clusters."""
        return 1 - self.inertia / self.partition.variation if self.k > 1 else 0.0

    @cached_property
    def descriptions(self) -> list[str]:
        return words.descriptions(self._space, self.partition.sizes, self.partition.scaled_means)

    @property
    def summary(self) -> TableResult:
        """One row per cluster: its size, its members' mean of each feature, its silhouette, and words."""
        import pyarrow as pa

        rows = self._summary_rows(list(range(len(self.features.all))))
        table = pa.table(list(map(list, zip(*rows.values, strict=True))), names=rows.columns)
        return TableResult(table).coming_from(self.origin)

    def _summary_rows(self, features: list[int]) -> Rows:
        first: dict[str, list[int]] = {"cluster": list(range(1, self.k + 1))}
        if (cells := self.findings.cells) is not None:
            first |= {"row": (cells[: self.k, 0] + 1).tolist(), "column": (cells[: self.k, 1] + 1).tolist()}
        first["members"] = self.partition.sizes.astype(int).tolist()
        last = {"silhouette": self.silhouettes, "description": self.descriptions}
        names = [self.features.all[at].name for at in features]
        names = [f"mean {name}" if name in first or name in last else name for name in names]
        means = [
            [None if math.isnan(mean) else mean for mean in self.partition.means[:, at].tolist()]
            for at in features
        ]
        values = list(zip(*first.values(), *means, *last.values(), strict=True))
        return Rows((*first, *names, *last), values, self.k)

    def _rows_to_read(self) -> Rows:
        """A profile has too many means to read across, so the words stand for it."""
        every = range(len(self.features.all))
        single = [at for at in every if not self.features.variables[self.features.all[at].position].level]
        rows = self._summary_rows(list(every) if len(every) <= _MEANS_SHOWN else single[: 2 * _MEANS_SHOWN])
        return replace(rows, values=rows.values[:_CLUSTERS_SHOWN])

    def verdict(self) -> list[str]:
        """Sentences on what the figures are, and how well the clusters separate."""
        lines = [f"Figures are means over each cluster's members, {self.partition.sizes.sum():,.0f} in all."]
        if self.silhouette is not None and self.sample is not None:
            about = "" if self.sample.is_complete else "about "
            lines.append(
                f"{words.separation(self.silhouette, self.partition.sizes)} "
                f"(silhouette {about}{self.silhouette:.2f}). "
                f"They account for {self.explained:.0%} of the variance."
            )
        return lines

    def _member_lists(self) -> list[str]:
        if self.member is None or not 0 < len(self) <= MEMBERS_NAMED:
            return []
        members: dict[int, list[str]] = {}
        for row in self.table.select([self.member, "cluster"]).to_pylist():
            members.setdefault(row["cluster"], []).append(shown(str(row[self.member])))
        return [f"{number}: {', '.join(names)}" for number, names in sorted(members.items())]

    def to_text(self, limit: int | None = None) -> str:
        prose = (textwrap.fill(line, 100) for line in (*self._member_lists(), *self.verdict()))
        return "\n".join([text_table(self._rows_to_read()), "", *prose])

    def _repr_html_(self) -> str:
        return html_table(
            replace(self._rows_to_read(), notes=(*self._member_lists(), *self.verdict(), *self.notes))
        )

    def save_in(self, warehouse: Warehouse, name: str) -> None:
        """In the warehouse that they came from, a cube's clusters become a level too."""
        from cubemine.mining.clustering.saving import save_as_level

        if self.source:
            self.source.cube.refuse_if_limited("saving")
        if self.source is None or self.source.cube.warehouse is not warehouse:
            return super().save_in(warehouse, name)
        return save_as_level(self.source, self.partition.labeller, self.descriptions, name, self.table)

    def chart(self, x: str | None = None, y: str | None = None, *, kind: str | None = None) -> Spec:
        """A `scatter` chart by features `x` and `y`, a `dendrogram`, a `heatmap`, or a Kohonen `map`.

        The default is what suits the method and the similarity.
        """
        from cubemine.mining.clustering.charts import dendrogram, maps, scatter

        space, found, partition = self._space, self.findings, self.partition
        if self.sample is None:
            raise QueryError("There is nothing to plot: no measure varies.")
        kinds = self.settings.charts
        kind = kind or ("scatter" if x or y else self.default_chart or kinds[0])
        if kind not in kinds:
            problem = "These clusters have no" if kind in CHARTS else "There is no kind of chart called"
            raise QueryError(f"{problem} {kind!r}. {suggest('', kinds)}")
        legend = [f"{number}: {text}" for number, text in enumerate(self.descriptions, 1)]
        title = f"{partition.sizes.sum():,.0f} members in {self.k:,} cluster{'s' * (self.k > 1)}"
        if kind == "dendrogram" and found.hierarchy:
            return dendrogram.dendrogram(title, space, found.hierarchy, legend)
        if kind == "map" and found.cells is not None:
            return maps.kohonen_map(title, found.cells[: self.k], partition.sizes, legend)
        if kind == "heatmap":
            return maps.clustered_heat_map(title, space, legend, partition.scaled_means)
        deviations = space.deviations(partition.scaled_means[: maps.MOST_ROWS])
        chosen = scatter.best_axes([each.name for each in space.axes], deviations, x, y)
        return scatter.scatter(
            [(space.axes[at], self.sample.points[:, at]) for at in chosen],
            partition.labeller.of(self.sample.points).tolist(),
            legend,
            title + ("" if self.sample.is_complete else ", sampled"),
        )
