"""Charts as plain Vega-Lite specifications, shared by notebooks, the command line and the explorer."""

from cubemine.cubes.charts.fitting import table_chart, view_chart
from cubemine.cubes.charts.marks import Spec

__all__ = ["Spec", "table_chart", "view_chart"]
