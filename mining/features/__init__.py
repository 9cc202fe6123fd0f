"""The one way from a cube's slice or a plain table to features, for every miner that compares things."""

from cubemine.mining.features.opening import FACT_ROWS, On, open_population
from cubemine.mining.features.population import Population
from cubemine.mining.features.scaling.features import Feature, Features, Floats
from cubemine.mining.features.scaling.fitting import fit_features
from cubemine.mining.features.variables import IDS, LAST_COLUMN, Variable
from cubemine.mining.stored_tables import StoredTable

__all__ = [
    "FACT_ROWS",
    "IDS",
    "LAST_COLUMN",
    "Feature",
    "Features",
    "Floats",
    "On",
    "Population",
    "StoredTable",
    "Variable",
    "fit_features",
    "open_population",
]
