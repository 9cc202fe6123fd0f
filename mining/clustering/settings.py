"""What a user may ask of a clustering, checked before any data is read."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Real

from cubemine.cubes.arguments import whole
from cubemine.sql.errors import QueryError, suggest

METHODS = ("kmeans", "agglomerative", "divisive", "kohonen", "cast", "threshold")
SIMILARITIES = ("euclidean", "pearson", "jaccard")
LINKAGES = ("single", "complete", "average", "ward")
CHARTS = ("scatter", "heatmap", "dendrogram", "map")
MOST_CLUSTERS = 200
MOST_CHOSEN = 10
NOT_ON_SPARK = "Clustering other than Euclidean k-means"
_BY_THRESHOLD = ("cast", "threshold")


@dataclass(frozen=True)
class Settings:
    method: str
    similarity: str
    linkage: str
    k: int | None
    threshold: float | None
    seed: int
    scale: bool

    @property
    def runs_on_spark(self) -> bool:
        return (self.method, self.similarity) == ("kmeans", "euclidean")

    @property
    def charts(self) -> list[str]:
        """The kinds that can be drawn, the most fitting first."""
        offered = {
            "dendrogram": self.method in ("agglomerative", "divisive", "threshold"),
            "map": self.method == "kohonen",
            "scatter": self.similarity == "euclidean",
            "heatmap": True,
        }
        return [kind for kind, is_offered in offered.items() if is_offered]


def checked(
    *,
    method: str | None = None,
    similarity: str = "euclidean",
    linkage: str | None = None,
    k: int | None = None,
    threshold: float | None = None,
    seed: int = 0,
    scale: bool | None = None,
) -> Settings:
    implied = "agglomerative" if linkage else "kmeans" if threshold is None else "threshold"
    method = _choice("method", method or implied, METHODS)
    similarity = _choice("similarity", similarity, SIMILARITIES)
    if linkage and method != "agglomerative":
        raise QueryError(f"A linkage is for the agglomerative method, not for {method}. Leave it out.")
    linkage = _choice("linkage", linkage or ("ward" if similarity == "euclidean" else "average"), LINKAGES)
    if (linkage, similarity) == ("ward", "jaccard"):
        raise QueryError("Ward's linkage needs Euclidean or Pearson similarity. With Jaccard, use average.")
    if scale and similarity == "jaccard":
        raise QueryError("Jaccard similarity asks only whether a value is above zero, so it is not scaled.")
    if k is not None:
        k = whole("k", k, most=MOST_CLUSTERS)
        if method in _BY_THRESHOLD or (threshold is not None and method == "agglomerative"):
            raise QueryError(f"Here the threshold settles how many clusters there are. Leave k = {k} out.")
    if threshold is not None:
        threshold = _threshold(threshold, method, similarity, linkage)
    scale = similarity == "euclidean" if scale is None else bool(scale)
    return Settings(method, similarity, linkage, k, threshold, whole("seed", seed, 0, 2**64 - 1), scale)


def _choice(name: str, given: object, known: Collection[str]) -> str:
    word = str(given).lower().replace("-", "")
    if word not in known:
        raise QueryError(f"There is no {name} {given!r}. {suggest(word, known)}")
    return word


def _threshold(given: object, method: str, similarity: str, linkage: str) -> float:
    if method not in (*_BY_THRESHOLD, "agglomerative"):
        raise QueryError(
            f"The method {method} takes k, not a threshold. Use agglomerative, cast or threshold."
        )
    if method == "agglomerative" and (linkage, similarity) == ("ward", "pearson"):
        raise QueryError(
            "The heights of Ward's linkage are not correlations. Give k, or use average linkage."
        )
    least, most, meaning = {
        "euclidean": (0, math.inf, "the greatest distance within reach, from 0 up"),
        "pearson": (-1, 1, "the least correlation within reach, from -1 to 1"),
        "jaccard": (0, 1, "the least share of items in common, from 0 to 1"),
    }[similarity]
    value = float(given) if isinstance(given, Real) and not isinstance(given, bool) else math.nan
    if not (least <= value <= most and math.isfinite(value)):
        raise QueryError(f"The threshold cannot be {given!r}. It is {meaning}.")
    return value
