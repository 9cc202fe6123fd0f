"""Clusters of members or rows, and how members move between them."""

from cubemine.mining.clustering.result import Clustering
from cubemine.mining.clustering.segments import cluster
from cubemine.mining.clustering.transitions.movement import movement
from cubemine.mining.clustering.transitions.result import Movement

__all__ = ["Clustering", "Movement", "cluster", "movement"]
