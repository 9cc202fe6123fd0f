"""Learn what is usual in a population, and write the SQL that scores all of it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cubemine.mining.features import Feature, Features, Floats, Population
from cubemine.mining.outlying.rows.bulk import bulk_of
from cubemine.mining.outlying.rows.peers import FEWEST_PEERS, Peers
from cubemine.mining.outlying.rows.usual import Usual, fit_usual, middles_and_spreads, outlier_limit, smoothed
from cubemine.sql import literal, steps
from cubemine.sql.errors import QueryError

SQL = steps("outliers")
FEWEST_ROWS = 8
_SAMPLE = 4000
_MOSTLY_THERE = 0.9


@dataclass(frozen=True)
class Judge:
    """Values are scaled, less their peers' median, and then put in robust standard units: z0, z1, ..."""

    numbers: list[Feature]
    """Those that `usual` covers come first. The rest are too often missing, and are judged singly."""
    middles: Floats
    spreads: Floats
    lowest: Floats
    """Each number's least raw value in a sample, below which nothing is called usual."""
    usual: Usual
    surprises: dict[int, dict[str | None, float]]
    """For each category's variable, what each text adds to a squared score. None is any other text."""
    points: str
    """A relation of the rows that can be judged, with each z and its peers' median."""
    judged: int
    limit: float
    """The score from which a row stands out."""

    @property
    def joint(self) -> int:
        return int(self.usual.means.shape[1])

    def scores(self) -> str:
        """A query for `points` with each row's `score`."""
        terms = [f"coalesce(z{at} * z{at}, 0)" for at in range(self.joint, len(self.numbers))]
        for position, surprises in self.surprises.items():
            texts = [text for text in surprises if text is not None]
            known = [f"WHEN {literal(text)} THEN {surprises[text]:.6e}" for text in texts]
            terms.append(f"CASE x{position} {' '.join(known)} ELSE {surprises[None]:.6e} END")
        squared = " + ".join([self._joint_distance(), *terms])
        return str(SQL["scores"].fill(points=self.points, squared=squared))

    def _joint_distance(self) -> str:
        whole, singly = [], []
        usual = self.usual
        for mean, whitening, covariance in zip(usual.means, usual.whitenings, usual.covariances, strict=True):
            rows = zip(whitening, whitening @ mean, strict=True)
            whole.append(" + ".join(_squared(row[: at + 1], shift) for at, (row, shift) in enumerate(rows)))
            units = np.diag(1 / np.sqrt(np.diag(covariance)))
            singly.append(f"greatest({', '.join(_squared(row, row @ mean) for row in units)})")
        # With a value missing, the others' correlations are unknown, so the farthest value counts alone.
        return f"coalesce(least({', '.join(whole)}), least({', '.join(singly)}), 0)"


def _squared(weights: Floats, shift: float) -> str:
    # An exponent makes a constant a DOUBLE.
    terms = [f"z{at} * {weight:.16e}" for at, weight in enumerate(weights) if weight]
    total = f"({' + '.join(terms)} + {-shift:.16e})"
    return f"{total} * {total}"


def learn(population: Population, features: Features, false_alarms: float, seed: int) -> Judge:
    numbers = [each for each in features.varying if each.category is None]
    numbers.sort(key=lambda each: each.missing)
    if not numbers:
        raise QueryError("No number varies, so nothing can stand out. Name other measures or columns (--on).")
    drawn = population.sample(_SAMPLE, seed)
    bulk = bulk_of(drawn, numbers)
    numbers = bulk.numbers
    peers = Peers(population, numbers, seed)
    departures = population.with_rows(peers.departures(population), peers.judged)
    if departures.size < FEWEST_ROWS:
        among = f" with {FEWEST_PEERS - 1} or more peers" if population.carried else ""
        raise QueryError(
            f"There are only {departures.size}{among}, and it takes {FEWEST_ROWS} to tell what is usual. "
            "Use more rows, or a finer level."
        )
    # The first sample will do, unless many of its rows have no peers.
    is_enough = 2 * departures.size > population.size
    drawn = drawn.with_rows(peers.departures(drawn)) if is_enough else departures.sample(_SAMPLE, seed)
    sample = _matrix(drawn, len(numbers))
    seen = ~np.isnan(sample).all(axis=0)
    middles, spreads = np.zeros(len(numbers)), np.ones(len(numbers))
    middles[seen], spreads[seen] = middles_and_spreads(sample[:, seen])
    spreads = np.maximum(spreads, bulk.least_spreads)
    spreads[spreads == 0] = 1
    standard = smoothed((sample - middles) / spreads, bulk.is_flag, np.random.default_rng(seed))

    complete = np.logical_and.accumulate(~np.isnan(standard), axis=1)
    if complete[:, 0].sum() < FEWEST_ROWS:
        raise QueryError(f"Fewer than {FEWEST_ROWS} rows have values, which cannot tell what is usual.")
    joint = int((complete.sum(axis=0) >= _MOSTLY_THERE * complete[:, 0].sum()).sum())
    standard = standard[complete[:, joint - 1]]
    usual = fit_usual(standard[:, :joint], seed)
    distances = usual.squared_distances(standard[:, :joint]) + np.nansum(standard[:, joint:] ** 2, axis=1)

    surprises = _surprises(features)
    typical = sum(_mean_surprise(features, position, each) for position, each in surprises.items())
    limit = math.sqrt(outlier_limit(distances, len(numbers), departures.size, false_alarms) + typical)
    columns = ", ".join(
        f"(departure{at} - {literal(float(middle))}) * {literal(float(1 / spread))} AS z{at}"
        for at, (middle, spread) in enumerate(zip(middles, spreads, strict=True))
    )
    points = f"(SELECT *, {columns} FROM {departures.rows})"
    return Judge(numbers, middles, spreads, bulk.lowest, usual, surprises, points, departures.size, limit)


def _matrix(sample: Population, width: int) -> Floats:
    columns = ", ".join(f"departure{at}" for at in range(width))
    rows = sample.engine.rows(f"SELECT {columns} FROM {sample.rows} ORDER BY draw")
    return np.array(rows, dtype=float)


def _shares(features: Features, position: int) -> dict[str | None, float]:
    flags = [each for each in features.varying if each.position == position]
    shares: dict[str | None, float] = {each.category: each.centre for each in flags}
    return {**shares, None: max(1 - sum(shares.values()), 1 / features.size)}


def _surprises(features: Features) -> dict[int, dict[str | None, float]]:
    """A text that is a thousandth as common as the commonest is as surprising as 3.7 standard deviations."""
    surprises: dict[int, dict[str | None, float]] = {}
    for position in {each.position for each in features.varying if each.category is not None}:
        shares = _shares(features, position)
        surprises[position] = {
            text: 2 * math.log(max(shares.values()) / each) for text, each in shares.items()
        }
    return surprises


def _mean_surprise(features: Features, position: int, surprises: dict[str | None, float]) -> float:
    return sum(share * surprises[text] for text, share in _shares(features, position).items())
