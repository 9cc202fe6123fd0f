"""Clusters of members."""

from cubemine.mining.clustering.result import Clustering
from cubemine.mining.clustering.segments import cluster

__all__ = ["Clustering", "cluster"]
