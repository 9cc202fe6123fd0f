"""Mine any slice of a cube, in SQL where the data lies."""

from cubemine.mining.baskets import *  # noqa: F403
from cubemine.mining.clustering import *  # noqa: F403
from cubemine.mining.forecasting import *  # noqa: F403
from cubemine.mining.outlying import *  # noqa: F403
from cubemine.mining.prediction import *  # noqa: F403
from cubemine.mining.stored_tables import StoredTable as StoredTable
