"""Clusters of members or rows, and how members move between them."""

from cubemine.mining.clustering.movement_result import Movement
from cubemine.mining.clustering.result import Clustering
from cubemine.mining.clustering.segments import cluster
from cubemine.mining.clustering.transitions import movement

__all__ = ["Clustering", "Movement", "cluster", "movement"]
